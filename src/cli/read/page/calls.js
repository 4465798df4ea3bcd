// Finds all the calls of the selected pass, total or activity.

import { activities } from "./activities.js";
import { bisect, data, events, frames, partOf, samples } from "./data.js";
import { picked, tableSettings, totals } from "./state.js";

/** @param {Calls["source"]} source @param {ArrayLike<number>} column @param {number} value @returns {Calls} */
function callsWith(source, column, value) {
  const items = [];
  for (let item = 0; item < column.length; item++) if (column[item] === value) items.push(item);
  return { source, items, times: data[source].duration, has: (item) => column[item] === value };
}

/** @type {{key: string, calls: Calls}} */
let lastCalls = { key: "", calls: callsWith("samples", [], 0) };

/** Returns the selection's calls in the whole capture. The result is the same object until the row changes. */
export function pickedCalls() {
  const { total, pass, activity } = picked;
  const key = total >= 0 ? `${tableSettings.by} ${total}` : `${pass} ${activity}`;
  const find = () => {
    if (total >= 0) return { ...callsWith("samples", totals().rowOf, total), times: totals().times, counts: totals().counts };
    if (activity >= 0) return callsWith("events", events.name, activities[activity].name);
    return { ...callsWith("samples", pass < 0 ? [] : samples.pass, pass), counts: samples.calls };
  };
  if (key !== lastCalls.key) lastCalls = { key, calls: find() };
  return lastCalls.calls;
}

/** Returns those of the calls that belong to a frame. @param {Calls} calls @param {number} frame */
export function callsIn({ source, items }, frame) {
  const range = partOf(source === "events" ? frames.eventsEnd : frames.samplesEnd, frame);
  return items.slice(...range.map((least) => bisect(0, items.length, (at) => items[at] >= least)));
}

/** @param {Calls} calls @param {number[]} items */
export const timeOfCalls = ({ times }, items) => items.reduce((sum, item) => sum + times[item], 0);

/** A sample may be a run or a group of several calls. @param {Calls} calls @param {number[]} items */
export const countOfCalls = ({ counts }, items) => items.reduce((sum, item) => sum + (counts?.[item] ?? 1), 0);

/**
 * Returns up to `count` items, longest first, without sorting a million.
 * @param {Calls} calls @param {number[]} items @param {number} count
 */
export function longestCalls({ times }, items, count) {
  /** @type {number[]} */
  let best = [];
  let least = -1;
  const trim = () => (best = best.sort((a, b) => times[b] - times[a] || a - b).slice(0, count));
  for (const item of items) {
    if (times[item] > least && best.push(item) >= 2 * count) least = times[trim()[count - 1]];
  }
  return trim();
}
