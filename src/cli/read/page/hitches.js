// Lists the hitches, and goes to them and to their causes.

import { data, frames } from "./data.js";
import { element } from "./dom.js";
import { amount, time } from "./format.js";
import { eventSelection, NOTHING, pick, picked, pickFrame, sampleSelection } from "./state.js";
import { fit } from "./view.js";

const MAX_HITCHES_LISTED = 100;

/** Returns the hitch that the selection is the cause of, or else the selected frame's, or -1. */
export const pickedHitch = () => (picked.hitch >= 0 ? picked.hitch : data.hitches.findIndex(({ frame }) => frame === picked.frame));

/** Selects what caused a hitch, and fits the timeline to it. @param {number} hitch */
export function pickCause(hitch) {
  if (hitch < 0) return;
  const { frame, cause: { sample, event, begin, end } } = data.hitches[hitch];
  // The GPU runs behind, so a sample may be an earlier frame's. A call that outlasts the hitch is a later frame's.
  if (sample !== null) pick({ ...sampleSelection(sample), hitch });
  else pick({ ...(event === null ? NOTHING : eventSelection(event)), frame, hitch });
  fit(begin, end - begin, 0.15);
}

export function pickNextHitch() {
  const inOrder = data.hitches.map(({ frame }) => frame).sort((a, b) => a - b);
  const from = data.hitches[picked.hitch]?.frame ?? picked.frame;
  if (inOrder.length > 0) pickFrame(inOrder.find((frame) => frame > from) ?? inOrder[0]);
}

/** @param {number} hitch @param {Record<string, string>} attributes @param {(Node | string)[]} children */
export function causeButton(hitch, attributes, ...children) {
  const button = element("button", { title: `${data.hitches[hitch].text}\nA click fits the timeline to the cause.`, ...attributes });
  button.append(...children);
  button.onclick = () => pickCause(hitch);
  return button;
}

/** The first hitch gets a sentence and the others share a line, which leaves room for the timeline. */
export function hitchNotices() {
  const [first, ...others] = data.hitches.slice(0, MAX_HITCHES_LISTED);
  if (!first) return [];
  const notices = [causeButton(0, { class: "notice hitch" }, element("b", {}, "Hitch"), ` ${first.text}`)];
  if (others.length === 0) return notices;
  const links = others.map(({ frame }, nth) => {
    const length = element("span", { class: "faint" }, ` (${time(frames.duration[frame])})`);
    return causeButton(nth + 1, { class: "link" }, String(frames.index[frame]), length);
  });
  const more = data.hitches.length - MAX_HITCHES_LISTED;
  const parts = [element("b", {}, "Other hitches"), ...links, more > 0 && ` and ${amount(more)} more`];
  return [...notices, element("p", { id: "other-hitches", class: "notice hitch" }, ...parts)];
}
