// Holds the selection. Each part of the page changes it here, and follows it from here.

import { frameCount, frames, ownerOf, partOf, samples } from "./data.js";

const NOTHING = { sample: -1, pass: -1, event: -1 };

/** @type {Picked} */
export const picked = { frame: -1, ...NOTHING };

/** @type {(() => void)[]} */
const followers = [];

/** `follower` runs after every change of the selection or the theme. @param {() => void} follower */
export function follow(follower) {
  followers.push(follower);
}

/** @param {Partial<Picked>} change */
export function pick(change) {
  Object.assign(picked, change);
  for (const follower of followers) follower();
}

/** @param {number} pass @param {number} frame */
function firstSample(pass, frame) {
  const [first, end] = partOf(frames.samplesEnd, frame);
  const found = pass < 0 ? -1 : samples.pass.indexOf(pass, first);
  return found < end ? found : -1;
}

/** Selects a frame, and keeps the selected pass. @param {number} wanted */
export function pickFrame(wanted) {
  const frame = Math.min(Math.max(wanted, 0), frameCount - 1);
  if (frame !== picked.frame) pick({ frame, event: -1, sample: firstSample(picked.pass, frame) });
}

/** @param {number} sample */
export function pickSample(sample) {
  pick({ ...NOTHING, frame: ownerOf(frames.samplesEnd, sample), sample, pass: samples.pass[sample] });
}

/** @param {number} pass */
export function pickPass(pass) {
  pick({ ...NOTHING, pass, sample: firstSample(pass, picked.frame) });
}

/** @param {number} event */
export function pickEvent(event) {
  pick({ ...NOTHING, frame: ownerOf(frames.eventsEnd, event), event });
}

export function pickNothing() {
  pick(NOTHING);
}
