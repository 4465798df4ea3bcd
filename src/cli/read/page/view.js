// Holds the stretch of time that the timeline shows.

import { callsIn, pickedCalls } from "./calls.js";
import { data, frames, partOf, samples } from "./data.js";
import { captureEnd } from "./lanes.js";
import { picked } from "./state.js";

const MIN_VIEW_NS = 100;

export const view = { begin: 0, span: 1e6 };

/** @type {(() => void)[]} */
const viewFollowers = [];

/** @param {() => void} follower */
export function followView(follower) {
  viewFollowers.push(follower);
}

export const MAX_VIEW_NS = Math.max(captureEnd, MIN_VIEW_NS) * 1.1;
const limitSpan = (/** @type {number} */ span) => Math.min(Math.max(span, MIN_VIEW_NS), MAX_VIEW_NS);

/** The view is kept in whole nanoseconds, so that the address holds it exactly. @param {number} begin @param {number} span */
export function setView(begin, span) {
  view.span = Math.floor(limitSpan(span));
  view.begin = Math.round(Math.min(Math.max(begin, -view.span / 2), captureEnd - view.span / 2));
  for (const follower of viewFollowers) follower();
}

/** @param {number} begin @param {number} span */
export function fit(begin, span, margin = 0.02) {
  const shown = limitSpan(span * (1 + 2 * margin));
  setView(begin - (shown - span) / 2, shown);
}

export const fitCapture = () => fit(0, captureEnd);

/** Fits the view to the selected frame and its GPU work, which may run well after it. */
export function fitFrame() {
  if (picked.frame < 0) return;
  const begin = frames.begin[picked.frame];
  let end = begin + frames.duration[picked.frame];
  for (let [sample, last] = partOf(frames.samplesEnd, picked.frame); sample < last; sample++) {
    end = Math.max(end, samples.begin[sample] + samples.duration[sample]);
  }
  fit(begin, end - begin);
}

/** Returns the one selected slice, if there is one. */
export function pickedBar() {
  /** @type {[Calls["source"], number]} */
  const [source, item] = picked.event >= 0 ? ["events", picked.event] : ["samples", picked.sample];
  return item < 0 ? undefined : { source, item, begin: data[source].begin[item], span: data[source].duration[item] };
}

/** Fits the view to the selected slice, or else to the selection's calls: those in the frame if it has any, or all. */
export function fitSelection() {
  const [bar, calls] = [pickedBar(), pickedCalls()];
  const inFrame = callsIn(calls, picked.frame);
  const items = bar ? [bar.item] : inFrame.length > 0 ? inFrame : calls.items;
  if (items.length === 0) return fitFrame();
  const { begin, duration } = data[(bar ?? calls).source];
  const first = items.reduce((least, item) => Math.min(least, begin[item]), Infinity);
  const end = items.reduce((most, item) => Math.max(most, begin[item] + duration[item]), 0);
  fit(first, end - first, items.length > 1 ? 0.05 : 0.15);
}

/** Zooms about a time, or else about the selection if that is in view. @param {number} factor @param {number} [about] */
export function zoom(factor, about) {
  const bar = pickedBar();
  const middle = bar ? bar.begin + bar.span / 2 : NaN;
  about ??= middle > view.begin && middle < view.begin + view.span ? middle : view.begin + view.span / 2;
  const span = limitSpan(view.span * factor);
  setView(about - ((about - view.begin) * span) / view.span, span);
}

/** @param {number} fraction The distance, as a fraction of the view's width. */
export const pan = (fraction) => setView(view.begin + fraction * view.span, view.span);
