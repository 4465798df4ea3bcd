// Defines what the table can show: the passes over all frames, or the calls of one.

import { data, frames, head, partOf, passes, present, samples, valueOf } from "./data.js";
import { amount, milliseconds, passColour, percent, sampleColour } from "./format.js";
import { picked, pickPass, pickSample } from "./state.js";

/** The table shows only this many counters. The selection's panel has them all. */
const MAX_COUNTER_COLUMNS = 64;

/**
 * Returns a column for each counter that is ever other than 0 in these items.
 * @param {Values} values @param {number} first @param {number} end @returns {Column[]}
 */
function counterColumns(values, first, end) {
  const isUsed = new Uint8Array(head.counters.length);
  for (let at = values.ends[first - 1] ?? 0; at < values.ends[end - 1]; at++) {
    if (values.numbers[at] !== 0) isUsed[values.keys[at]] = 1;
  }
  const used = [...head.counters.entries()].filter(([key]) => isUsed[key]);
  used.sort(([a], [b]) => Number(data.counterIsMinor[a]) - Number(data.counterIsMinor[b]));
  return used.slice(0, MAX_COUNTER_COLUMNS).map(([key, { name, description, unit }]) => ({
    title: name,
    hint: description,
    width: Math.min(Math.max(name.length * 6.5 + 22, 84), 240),
    value: (item) => valueOf(values, item, key),
    format: (value) => amount(value, unit),
  }));
}

/** @param {string} title @param {string} hint @param {Column["value"]} value @returns {Column} */
const timeColumn = (title, hint, value) => ({ title, hint, value, width: 86, format: milliseconds });

/** @param {Column["value"]} value @returns {Column} */
const shareColumn = (value) => ({ title: "Share", hint: "Of the GPU's busy time", width: 86, value, format: percent, full: 1 });

/** @param {number} kind @param {number} overlap */
const kindNote = (kind, overlap) => [data.sampleKinds[kind], "ran with other work", "ran together"][overlap];

/** A member that has no time but its group's is listed beneath the group. */
const listedParents = passes.parent.map((parent, pass) => {
  const group = passes.foldedInto[pass];
  return group >= 0 && (passes.overlap[group] || !passes.frames[group]) ? group : parent;
});

/** @param {number} pass */
function passNote(pass) {
  if (passes.frames[pass] === 0 && passes.alone[pass] >= 0) return "timed alone";
  return listedParents[pass] === passes.parent[pass] ? kindNote(passes.kind[pass], passes.overlap[pass]) : "member";
}

/** @returns {Sheet} */
export function passSheet() {
  const end = passes.name.length;
  const inFrame = new Float64Array(end).fill(-1);
  for (let [sample, last] = partOf(frames.samplesEnd, picked.frame); sample < last; sample++) {
    const pass = samples.pass[sample];
    if (pass >= 0) inFrame[pass] = Math.max(inFrame[pass], 0) + samples.duration[sample];
  }
  const spread = timeColumn("Spread", "Half the distance between the quartiles, in ms", (pass) =>
    passes.frames[pass] > 1 ? passes.spread[pass] : undefined);
  return {
    noun: "passes",
    first: 0,
    end,
    parents: listedParents,
    names: passes.name,
    kind: passNote,
    colour: passColour,
    columns: [
      timeColumn("Median ms", data.basis, (pass) => present(passes.median[pass])),
      { ...spread, width: 66, format: (ns) => `±${milliseconds(ns)}` },
      shareColumn((pass) => present(passes.share[pass])),
      timeColumn("This frame", "Its time in the selected frame, in ms", (pass) => present(inFrame[pass])),
      ...(data.alone ? [timeColumn("Alone ms", `Part of no sum. It is ${data.alone}`, (pass) => present(passes.alone[pass]))] : []),
      ...counterColumns(data.passCounters, 0, end),
    ],
    selected: () => picked.pass,
    select: pickPass,
  };
}

/** @returns {Sheet} */
export function callSheet() {
  const [first, end] = partOf(frames.samplesEnd, picked.frame);
  const [origin, busy] = [frames.begin[picked.frame], frames.busy[picked.frame]];
  return {
    noun: "calls",
    first,
    end,
    parents: samples.parent,
    names: samples.name,
    kind: (sample) => kindNote(samples.kind[sample], samples.overlap[sample]),
    colour: sampleColour,
    columns: [
      timeColumn("GPU ms", "How long it ran", (sample) => samples.duration[sample]),
      shareColumn((sample) => (busy > 0 ? Math.min(samples.duration[sample] / busy, 1) : undefined)),
      timeColumn("Start ms", "From the frame's begin", (sample) => samples.begin[sample] - origin),
      timeColumn("CPU ms", "How long it took to record or submit", (sample) => present(samples.cpu[sample])),
      ...counterColumns(data.sampleCounters, first, end),
    ],
    selected: () => picked.sample,
    select: pickSample,
  };
}
