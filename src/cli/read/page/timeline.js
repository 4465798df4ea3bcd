// Draws threads and queues on one timeline, which the user can zoom and pan.

import { data, frames, hitchTexts, names, partOf, samples } from "./data.js";
import { byId, hideTooltip, onKeys, painter, showTooltip } from "./dom.js";
import { eventColour, palette, roundStep, sampleColour, time } from "./format.js";
import { frameFacts } from "./graph.js";
import { firstReaching, LANE_HEIGHT, lanes, nearestIn, RULER_HEIGHT, tracks } from "./lanes.js";
import { follow, picked, pickEvent, pickFrame, pickNothing, pickSample } from "./state.js";

const GUTTER = 116;
const MIN_VIEW_NS = 100;
const timeline = byId("timeline");
const view = { begin: 0, span: 1e6 };
const captureEnd = lanes.reduce((end, { source, items }) => {
  const last = items.at(-1);
  return last === undefined ? end : Math.max(end, data[source].begin[last] + data[source].duration[last]);
}, MIN_VIEW_NS);
const repaintTimeline = painter(timeline, drawTimeline);

const nsPerPixel = () => view.span / Math.max(timeline.clientWidth - GUTTER, 1);
const timeAt = (/** @type {number} */ x) => view.begin + (x - GUTTER) * nsPerPixel();
const limitSpan = (/** @type {number} */ span) => Math.min(Math.max(span, MIN_VIEW_NS), captureEnd * 1.1);

/** @param {number} begin @param {number} span */
function setView(begin, span) {
  view.span = limitSpan(span);
  view.begin = Math.min(Math.max(begin, -view.span / 2), captureEnd - view.span / 2);
  byId("span").textContent = `${time(view.span)} across`;
  repaintTimeline();
}

/** @param {number} begin @param {number} span */
function fit(begin, span, margin = 0.02) {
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

function pickedBar() {
  /** @type {[Lane["source"], number]} */
  const [source, item] = picked.event >= 0 ? ["events", picked.event] : ["samples", picked.sample];
  return item < 0 ? undefined : { source, item, begin: data[source].begin[item], span: data[source].duration[item] };
}

export function fitSelection() {
  const bar = pickedBar();
  if (bar) fit(bar.begin, bar.span, 0.15);
  else fitFrame();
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

/** @param {Lane["source"]} source @param {number} item */
const barName = (source, item) => (source === "frames" ? `Frame ${frames.index[item]}` : names[data[source].name[item]]);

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

/** Draws at most one bar for each pixel. @param {CanvasRenderingContext2D} ctx @param {Lane} lane @param {number} width */
function drawLane(ctx, lane, width) {
  const { source, items, top } = lane;
  const { begin, duration } = data[source];
  const scale = nsPerPixel();
  const xOf = (/** @type {number} */ ns) => Math.min(Math.max(GUTTER + (ns - view.begin) / scale, GUTTER - 2), width + 2);
  const [first, end] = partOf(source === "events" ? frames.eventsEnd : frames.samplesEnd, picked.frame);
  for (let at = firstReaching(lane, view.begin); at < items.length; ) {
    const item = items[at];
    const left = Math.round(xOf(begin[item]));
    if (left > width) break;
    const size = Math.max(Math.round(xOf(begin[item] + duration[item])) - left, 1);
    ctx.globalAlpha = source === "frames" || (item >= first && item < end) ? 1 : 0.45;
    ctx.fillStyle = barFill(source, item);
    ctx.fillRect(left, top, size > 2 ? size - 1 : size, LANE_HEIGHT - 1);
    const isHitch = source === "frames" && hitchTexts.has(item);
    ctx.fillStyle = isHitch ? palette.hitch : palette.text;
    if (isHitch) ctx.fillRect(left, top + LANE_HEIGHT - 3, size, 2);
    if (size > 28) {
      const [name, length] = [barName(source, item), time(duration[item])];
      const hasRoom = ctx.measureText(`${name}  ${length}`).width < size - 8;
      drawFitted(ctx, hasRoom ? `${name}  ${length}` : name, Math.max(left, GUTTER) + 4, top + LANE_HEIGHT / 2, size - 8);
    }
    at = firstReaching(lane, view.begin + (left + size + 0.5 - GUTTER) * scale, at + 1);
  }
  ctx.globalAlpha = 1;

  const bar = pickedBar();
  if (bar && placeOfPicked(lane) >= 0) {
    const left = xOf(bar.begin);
    ctx.strokeStyle = palette.text;
    ctx.lineWidth = 2;
    ctx.strokeRect(left, top, Math.max(xOf(bar.begin + bar.span) - left - 1, 1), LANE_HEIGHT - 1);
  }
}

/** Returns the position of the selected bar in a lane, or -1. @param {Lane} lane */
function placeOfPicked(lane) {
  const bar = pickedBar();
  if (bar?.source !== lane.source) return -1;
  const { begin } = data[lane.source];
  for (let at = firstReaching(lane, bar.begin); begin[lane.items[at]] <= bar.begin; at++) {
    if (lane.items[at] === bar.item) return at;
  }
  return -1;
}

/** Times count from the selected frame's begin. @param {CanvasRenderingContext2D} ctx @param {number} height */
function drawRuler(ctx, height) {
  const [origin, step] = [frames.begin[picked.frame] ?? 0, Math.max(roundStep(nsPerPixel() * 90), 1)];
  const decimals = Math.max(0, 6 - Math.floor(Math.log10(step)));
  for (let tick = Math.ceil((view.begin - origin) / step); origin + tick * step < view.begin + view.span; tick++) {
    const x = Math.round(GUTTER + (origin + tick * step - view.begin) / nsPerPixel());
    ctx.fillStyle = palette.line;
    ctx.fillRect(x, 4, 1, height);
    ctx.fillStyle = palette.faint;
    ctx.fillText(`${((tick * step) / 1e6).toFixed(decimals)} ms`, x + 4, RULER_HEIGHT / 2 + 1);
  }
}

/** @param {CanvasRenderingContext2D} ctx @param {number} width @param {number} height */
function drawTimeline(ctx, width, height) {
  drawRuler(ctx, height);
  const { scrollTop, clientHeight } = byId("timeline-scroller");
  for (const lane of lanes) {
    if (lane.top + LANE_HEIGHT > scrollTop && lane.top < scrollTop + clientHeight) drawLane(ctx, lane, width);
  }
  ctx.fillStyle = palette.stripe;
  ctx.fillRect(0, 0, GUTTER, height);
  for (const { title, subtitle, top, bottom } of tracks) {
    ctx.fillStyle = palette.line;
    ctx.fillRect(0, top, width, 1);
    ctx.fillStyle = palette.text;
    drawFitted(ctx, title, 10, top + 13, GUTTER - 16);
    ctx.fillStyle = palette.faint;
    if (bottom - top > 2 * LANE_HEIGHT) drawFitted(ctx, subtitle, 10, top + 29, GUTTER - 16);
  }
}

/** @param {MouseEvent} event */
function barAt({ offsetX, offsetY }) {
  const lane = lanes.find(({ top }) => offsetY >= top && offsetY < top + LANE_HEIGHT);
  const near = lane && offsetX >= GUTTER ? nearestIn(lane, timeAt(offsetX)) : undefined;
  return lane && near && near.gap <= 3 * nsPerPixel() ? { source: lane.source, item: near.item } : undefined;
}

/** This is set during a pick in the timeline itself, which must leave the view where it is. */
let isPickingHere = false;

/** @param {Lane["source"]} source @param {number} item */
function pickBar(source, item) {
  isPickingHere = true;
  ({ frames: pickFrame, events: pickEvent, samples: pickSample })[source](item);
  isPickingHere = false;
}

/** @param {number} along @param {number} down */
function moveSelection(along, down) {
  const [from, bar] = [lanes.findIndex((lane) => placeOfPicked(lane) >= 0), pickedBar()];
  const lane = bar ? lanes[from + down] : (lanes.find(({ source }) => source === "samples") ?? lanes[1]);
  if (!lane || lane.source === "frames") return;
  const middle = bar ? bar.begin + bar.span / 2 : view.begin + view.span / 2;
  const item = bar && along ? lane.items[placeOfPicked(lane) + along] : nearestIn(lane, middle)?.item;
  if (item !== undefined) pickBar(lane.source, item);
}

function revealSelection() {
  const [bar, scroller] = [pickedBar(), byId("timeline-scroller")];
  const lane = lanes.find((lane) => placeOfPicked(lane) >= 0);
  if (!bar || !lane) return;
  if (bar.begin > view.begin + view.span || bar.begin + bar.span < view.begin) {
    setView(bar.begin - view.span / 10, view.span);
  }
  scroller.scrollTop = Math.max(Math.min(scroller.scrollTop, lane.top), lane.top + LANE_HEIGHT - scroller.clientHeight);
}

function followPointer() {
  let dragged = 0;
  let lastX = 0;
  timeline.addEventListener("pointerdown", (event) => {
    timeline.setPointerCapture(event.pointerId);
    [dragged, lastX] = [0, event.clientX];
  });
  timeline.addEventListener("pointermove", (event) => {
    const isDragging = timeline.hasPointerCapture(event.pointerId);
    if (isDragging) {
      setView(view.begin - (event.clientX - lastX) * nsPerPixel(), view.span);
      [dragged, lastX] = [dragged + Math.abs(event.clientX - lastX), event.clientX];
    }
    const bar = isDragging ? undefined : barAt(event);
    if (!bar) return hideTooltip();
    const { source, item } = bar;
    showTooltip(event, barName(source, item), source === "frames" ? frameFacts(item) : time(data[source].duration[item]));
  });
  timeline.addEventListener("click", (event) => {
    if (dragged > 3) return;
    const bar = barAt(event);
    if (bar) pickBar(bar.source, bar.item);
    else pickNothing();
  });
  timeline.addEventListener("dblclick", (event) => (barAt(event)?.source === "frames" ? fitFrame() : fitSelection()));
  timeline.addEventListener("wheel", (event) => {
    // Over the tracks' names, the wheel scrolls.
    if (event.offsetX < GUTTER) return;
    event.preventDefault();
    const across = event.deltaX || (event.shiftKey ? event.deltaY : 0);
    if (Math.abs(across) >= Math.abs(event.deltaY)) pan(across / timeline.clientWidth);
    else zoom(Math.exp(event.deltaY / 400), timeAt(event.offsetX));
  }, { passive: false });
}

export function showTimeline() {
  timeline.style.height = `${tracks.at(-1)?.bottom}px`;
  followPointer();
  onKeys(timeline, {
    arrowleft: () => moveSelection(-1, 0), arrowright: () => moveSelection(1, 0),
    arrowup: () => moveSelection(0, -1), arrowdown: () => moveSelection(0, 1), enter: fitSelection,
  });
  byId("timeline-scroller").onscroll = repaintTimeline;
  addEventListener("resize", repaintTimeline);
  byId("fit-frame").onclick = fitFrame;
  byId("fit-all").onclick = fitCapture;
  let last = { ...picked };
  follow(() => {
    if (picked.frame !== last.frame && !isPickingHere) fitFrame();
    if (picked.sample !== last.sample || picked.event !== last.event) revealSelection();
    last = { ...picked };
    repaintTimeline();
  });
}
