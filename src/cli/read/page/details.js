// Shows the panels that describe the selection.

import { counterPanel } from "./counters.js";
import { data, events, frames, head, hitchTexts, names, passes, pathTo, samples, threadName, valuesOf } from "./data.js";
import { byId, element, facts, swatch } from "./dom.js";
import { amount, eventColour, passColour, percent, sampleColour, time } from "./format.js";
import { memberPanel } from "./members.js";
import { shaderPanel } from "./shaders.js";
import { follow, picked } from "./state.js";

/** Each panel returns an element, or false if it has nothing to show. @type {((picked: Picked) => Node | false)[]} */
const PANELS = [callPanel, shaderPanel, counterPanel, memberPanel, eventPanel, framePanel, capturePanel];

/** @param {number} ns */
const timeIfKnown = (ns) => ns >= 0 && time(ns);

/** @param {string} colour @param {string} name @param {string} note @param {Node} body */
const titledPanel = (colour, name, note, body) =>
  element("div", {}, element("h2", {}, swatch(colour), element("bdi", {}, name)), element("p", { class: "faint" }, note), body);

/** @param {Picked} picked */
const isEmpty = ({ sample, pass, event }) => sample < 0 && pass < 0 && event < 0;

/** @param {Picked} picked @returns {[string, string | false][]} */
function sampleFacts({ frame, sample, pass }) {
  const group = passes.foldedInto[pass];
  if (sample < 0 && group >= 0) return [["GPU time", `It counts in ${names[passes.name[group]]}`]];
  if (sample < 0) return [["GPU time", `It didn't run in frame ${frames.index[frame]}`]];
  const [duration, busy, pipeline] = [samples.duration[sample], frames.busy[frame], samples.pipeline[sample]];
  const share = busy > 0 ? `, ${percent(Math.min(duration / busy, 1))} of frame ${frames.index[frame]}` : "";
  const cut = samples.open[sample] ? " (cut at the frame's end)" : "";
  const values = [...valuesOf(data.sampleArguments, sample)];
  return [
    ["GPU time", time(duration) + share + cut],
    ["Includes", samples.overlap[sample] === 1 && "Unlabelled work that ran with it"],
    ["Stands for", samples.standsFor[sample] > 0 && `${amount(samples.standsFor[sample])} too short to time all the time`],
    ["CPU time", timeIfKnown(samples.cpu[sample])],
    ["Pipeline", pipeline >= 0 && names[pipeline]],
    ["Arguments", values.map(([key, value]) => `${data.argumentNames[key]} ${value}`).join(", ")],
  ];
}

/** @param {Picked} picked */
function callPanel(picked) {
  const { sample, pass } = picked;
  if (sample < 0 && pass < 0) return false;
  const [table, item, colour] = sample < 0 ? [passes, pass, passColour(pass)] : [samples, sample, sampleColour(sample)];
  const path = (pass < 0 ? pathTo(samples, sample) : pathTo(passes, pass)).join(" / ");
  const count = passes.frames[pass];
  const body = facts([
    ...sampleFacts(picked),
    ["Per frame", count > 1 && `${time(passes.median[pass])} ± ${time(passes.spread[pass])}, over ${amount(count)} frames`],
    ["Range", count > 1 && `${time(passes.min[pass])} to ${time(passes.max[pass])}`],
    ["Alone", passes.alone[pass] >= 0 && `${time(passes.alone[pass])}, ${data.alone}`],
  ]);
  const kind = data.sampleKinds[table.kind[item]];
  return titledPanel(colour, names[table.name[item]], path ? `${kind} in ${path}` : kind, body);
}

/** @param {Picked} picked */
function eventPanel({ event }) {
  if (event < 0) return false;
  const note = `${data.eventKinds[events.kind[event]]} on thread ${threadName(events.thread[event])}`;
  return titledPanel(eventColour(event), names[events.name[event]], note, facts([["CPU time", time(events.duration[event])]]));
}

/** @param {Picked} picked */
function framePanel(picked) {
  const { frame } = picked;
  if (frame < 0 || !isEmpty(picked)) return false;
  const causes = names[frames.disturbedBy[frame]]?.split(" + ") ?? [];
  return element("div", {}, element("h2", {}, `Frame ${frames.index[frame]}`), facts([
    ["Frame time", time(frames.duration[frame])],
    ["GPU busy", timeIfKnown(frames.busy[frame])],
    ["GPU idle", timeIfKnown(frames.idle[frame])],
    ["Submit latency", timeIfKnown(frames.latency[frame])],
    ["Disturbed by", names[frames.disturbedBy[frame]]],
    ...data.causes.filter(([cause]) => causes.includes(cause)),
    ["Hitch", hitchTexts.get(frame)],
  ]));
}

/** @param {Picked} picked */
function capturePanel(picked) {
  return isEmpty(picked) && element("div", {}, element("h3", {}, "Capture"), facts([
    ["Limit", data.limit ?? undefined],
    ["Frames", data.basis],
    ["Driver", head.device.driver],
    ["Trigger", head.trigger.kind],
    ["Loaded tools", head.loaded_tools.join(", ")],
    ...data.files.map(({ tool, text }) => /** @type {[string, string]} */ ([tool, text])),
  ]));
}

export function showDetails() {
  follow(() => byId("details").replaceChildren(...PANELS.flatMap((panel) => panel(picked) || [])));
}
