// Draws the timeline: its ruler, and the slices of the lanes in view.

import { pickedCalls } from "./calls.js";
import { data, frames, hitchTexts, names, partOf } from "./data.js";
import { eventColour, palette, roundStep, sampleColour, time } from "./format.js";
import { GUTTER, lanesInView, panes, placeTracks, RULER_HEIGHT } from "./gutter.js";
import { firstReaching } from "./lanes.js";
import { searchMatches } from "./search.js";
import { picked } from "./state.js";
import { pickedBar, view } from "./view.js";

/** @param {number} width The canvas's. */
export const nsPerPixel = (width) => view.span / Math.max(width - GUTTER, 1);

/** Returns where a time lies, or a place just outside the view. @param {number} ns @param {number} width */
const xOf = (ns, width) => Math.min(Math.max(GUTTER + (ns - view.begin) / nsPerPixel(width), GUTTER - 2), width + 2);

/** @param {Lane["source"]} source @param {number} item */
export const barName = (source, item) => (source === "frames" ? `Frame ${frames.index[item]}` : names[data[source].name[item]]);

/** @param {Lane["source"]} source @param {number} item */
function barFill(source, item) {
  if (source !== "frames") return source === "events" ? eventColour(item) : sampleColour(item);
  return palette[item === picked.frame ? "tint" : frames.disturbedBy[item] >= 0 ? "disturbed" : "neutral"];
}

/** @param {CanvasRenderingContext2D} ctx @param {string} text @param {number} x @param {number} y @param {number} room */
function drawFitted(ctx, text, x, y, room) {
  // No letter is narrower than 3 pixels.
  let shown = text.slice(0, room / 3);
  for (let width; shown && (width = ctx.measureText(shown === text ? text : `${shown}…`).width) > room; ) {
    shown = shown.slice(0, Math.min(shown.length - 1, Math.ceil((shown.length * room) / width)));
  }
  if (shown) ctx.fillText(shown === text ? text : `${shown}…`, x, y);
}

/** @param {Lane["source"]} source @returns {(item: number) => boolean} */
function dimming(source) {
  const matches = searchMatches();
  if (source === "frames") return () => false;
  if (matches) return (item) => !matches[source === "events" ? "events" : "calls"](item);
  const [first, end] = partOf(source === "events" ? frames.eventsEnd : frames.samplesEnd, picked.frame);
  return (item) => item < first || item >= end;
}

/**
 * Draws at most one slice for each pixel.
 * @param {CanvasRenderingContext2D} ctx @param {LanePlace} place @param {number} width @param {"plain" | "highlighted"} look
 */
function drawSlices(ctx, { lane, top, height }, width, look) {
  const { source, items } = lane;
  const { begin, duration } = data[source];
  const isDimmed = dimming(source);
  for (let at = firstReaching(lane, view.begin); at < items.length; ) {
    const item = items[at];
    const left = Math.round(xOf(begin[item], width));
    if (left > width) break;
    const size = Math.max(Math.round(xOf(begin[item] + duration[item], width)) - left, 1);
    ctx.globalAlpha = look === "plain" && isDimmed(item) ? 0.45 : 1;
    ctx.fillStyle = look === "plain" ? barFill(source, item) : palette.chosen;
    ctx.fillRect(left, top, size > 2 ? size - 1 : size, height - 1);
    const isHitch = source === "frames" && hitchTexts.has(item);
    ctx.fillStyle = palette[isHitch ? "hitch" : look === "plain" ? "text" : "on-chosen"];
    if (isHitch) ctx.fillRect(left, top + height - 3, size, 2);
    if (size > 28) {
      const [name, length] = [barName(source, item), time(duration[item])];
      const hasRoom = ctx.measureText(`${name}  ${length}`).width < size - 8;
      drawFitted(ctx, hasRoom ? `${name}  ${length}` : name, Math.max(left, GUTTER) + 4, top + height / 2, size - 8);
    }
    at = firstReaching(lane, view.begin + (left + size + 0.5 - GUTTER) * nsPerPixel(width), at + 1);
  }
  ctx.globalAlpha = 1;
}

/** @type {WeakMap<Lane, {calls: Calls, lane: Lane}>} */
const highlights = new WeakMap();

/** The selection's calls are a lane of their own, so that none is lost among others in its pixel. @param {Lane} lane */
function highlightedIn(lane) {
  const calls = pickedCalls();
  let known = highlights.get(lane);
  if (known?.calls !== calls) {
    const items = lane.source === calls.source && calls.items.length > 0 ? lane.items.filter(calls.has) : [];
    highlights.set(lane, (known = { calls, lane: { source: lane.source, items } }));
  }
  return known.lane;
}

/** @param {CanvasRenderingContext2D} ctx @param {LanePlace} place @param {number} width */
function drawLane(ctx, place, width) {
  drawSlices(ctx, place, width, "plain");
  drawSlices(ctx, { ...place, lane: highlightedIn(place.lane) }, width, "highlighted");
  const bar = pickedBar();
  if (bar && placeOfPicked(place.lane) >= 0) {
    const left = xOf(bar.begin, width);
    ctx.strokeStyle = palette.text;
    ctx.lineWidth = 2;
    ctx.strokeRect(left, place.top, Math.max(xOf(bar.begin + bar.span, width) - left - 1, 1), place.height - 1);
  }
}

/** Returns the position of the selected bar in a lane, or -1. @param {Lane} lane */
export function placeOfPicked(lane) {
  const bar = pickedBar();
  if (bar?.source !== lane.source) return -1;
  const { begin } = data[lane.source];
  for (let at = firstReaching(lane, bar.begin); begin[lane.items[at]] <= bar.begin; at++) {
    if (lane.items[at] === bar.item) return at;
  }
  return -1;
}

/** Times count from the selected frame's begin. @param {CanvasRenderingContext2D} ctx @param {number} width @param {number} height */
function drawRuler(ctx, width, height) {
  const [origin, step] = [frames.begin[picked.frame] ?? 0, Math.max(roundStep(nsPerPixel(width) * 90), 1)];
  const decimals = Math.max(0, 6 - Math.floor(Math.log10(step)));
  for (let tick = Math.ceil((view.begin - origin) / step); origin + tick * step < view.begin + view.span; tick++) {
    const [x, text] = [Math.round(xOf(origin + tick * step, width)), `${((tick * step) / 1e6).toFixed(decimals)} ms`];
    ctx.fillStyle = palette.line;
    ctx.fillRect(x, 4, 1, height);
    ctx.fillStyle = palette.faint;
    if (x + 4 + ctx.measureText(text).width < width) ctx.fillText(text, x + 4, RULER_HEIGHT / 2 + 1);
  }
}

/** Shades the time of a hitch's cause. @param {CanvasRenderingContext2D} ctx @param {number} width @param {number} height */
function drawCause(ctx, width, height) {
  if (picked.hitch < 0) return;
  const { begin, end } = data.hitches[picked.hitch].cause;
  const [left, right] = [xOf(begin, width), xOf(end, width)];
  ctx.fillStyle = palette.hitch;
  ctx.fillRect(left, RULER_HEIGHT - 3, right - left, 3);
  ctx.globalAlpha = 0.1;
  ctx.fillRect(left, RULER_HEIGHT, right - left, height);
  ctx.globalAlpha = 1;
}

/** @param {CanvasRenderingContext2D} ctx @param {number} width @param {number} height */
export function drawTimeline(ctx, width, height) {
  drawRuler(ctx, width, height);
  drawCause(ctx, width, height);
  const [places, placed] = [lanesInView(), placeTracks()];
  for (const pane of Object.values(panes)) {
    ctx.save();
    ctx.beginPath();
    ctx.rect(0, pane.offsetTop, width, pane.clientHeight);
    ctx.clip();
    for (const place of places) if (place.pane === pane) drawLane(ctx, place, width);
    ctx.fillStyle = palette.line;
    for (const { top, lanes } of placed) if (lanes[0].pane === pane) ctx.fillRect(0, top, width, 1);
    ctx.fillRect(0, pane.offsetTop, width, 1);
    ctx.restore();
  }
}
