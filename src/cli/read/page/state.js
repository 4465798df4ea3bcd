// Holds the selection and the table's settings. Each part of the page changes them here, and follows them from here.

import { activityOf } from "./activities.js";
import { data, events, frameCount, frames, ownerOf, partOf, samples, totalsBy } from "./data.js";

export const NOTHING = { sample: -1, pass: -1, total: -1, event: -1, activity: -1, hitch: -1 };

/** @type {Picked} */
export const picked = { frame: -1, ...NOTHING };

/** @type {TableSettings} */
export const tableSettings = { tab: "totals", by: data.by, search: "", sorting: undefined };

/** Returns the totals in the chosen grouping, whose rows `picked.total` indexes. */
export const totals = () => totalsBy(tableSettings.by);

/** @type {(() => void)[]} */
const followers = [];

/** `follower` runs after every change of the selection, the table's settings or the theme. @param {() => void} follower */
export function follow(follower) {
  followers.push(follower);
}

/** @param {Partial<Picked>} change */
export function pick(change) {
  Object.assign(picked, change);
  for (const follower of followers) follower();
}

/** @param {Partial<TableSettings>} change */
export function setTable(change) {
  const call = picked.total < 0 ? -1 : picked.sample >= 0 ? picked.sample : totals().rowOf.indexOf(picked.total);
  const before = tableSettings.by;
  Object.assign(tableSettings, change);
  // Each grouping numbers its rows in its own way, so the selection goes to the row that has the same call.
  if (tableSettings.by !== before && call >= 0) pickTotal(totals().rowOf[call]);
  else pick({});
}

/** Returns a pass's sample in a frame, or -1 unless there is exactly one. @param {number} pass @param {number} frame */
function onlySample(pass, frame) {
  const [first, end] = pass < 0 ? [0, 0] : partOf(frames.samplesEnd, frame);
  let found = -1;
  for (let sample = first; sample < end; sample++) {
    if (samples.pass[sample] !== pass) continue;
    if (found >= 0) return -1;
    found = sample;
  }
  return found;
}

/** Returns the pass that has all of a row's calls and no other row's, or -1. @param {number} total */
function passOfTotal(total) {
  const { rowOf, counts } = totals();
  const pass = samples.pass[rowOf.findIndex((row, sample) => row === total && counts[sample] > 0)] ?? -1;
  const agrees = (/** @type {number} */ row, /** @type {number} */ sample) =>
    counts[sample] === 0 || (row === total) === (samples.pass[sample] === pass);
  return rowOf.every(agrees) ? pass : -1;
}

/** Selects a frame, and keeps the selected row. @param {number} wanted */
export function pickFrame(wanted) {
  const frame = Math.min(Math.max(wanted, 0), frameCount - 1);
  if (frame === picked.frame) return;
  const pass = picked.total < 0 || picked.sample < 0 ? picked.pass : passOfTotal(picked.total);
  pick({ frame, pass, event: -1, hitch: -1, sample: picked.total < 0 ? onlySample(pass, frame) : -1 });
}

/** @param {number} sample */
export const sampleSelection = (sample) => ({ ...NOTHING, frame: ownerOf(frames.samplesEnd, sample), sample, pass: samples.pass[sample] });

/** @param {number} event */
export const eventSelection = (event) =>
  ({ ...NOTHING, frame: ownerOf(frames.eventsEnd, event), event, activity: activityOf(events.name[event]) });

/** @param {number} sample */
export const pickSample = (sample) => pick(sampleSelection(sample));

/** @param {number} event */
export const pickEvent = (event) => pick(eventSelection(event));

/** @param {number} pass */
export const pickPass = (pass) => pick({ ...NOTHING, pass, sample: onlySample(pass, picked.frame) });

/** @param {number} total */
export const pickTotal = (total) => pick({ ...NOTHING, total, pass: total < 0 ? -1 : passOfTotal(total) });

/** @param {number} activity */
export const pickActivity = (activity) => pick({ ...NOTHING, activity });

export const pickNothing = () => pick(NOTHING);
