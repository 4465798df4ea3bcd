// Draws the frame time graph, in which the user picks a frame.

import { data, frameCount, frames, hitchTexts, names, partOf, samples } from "./data.js";
import { byId, onKeys, painter, showTooltip } from "./dom.js";
import { palette, roundStep, time } from "./format.js";
import { follow, picked, pickFrame } from "./state.js";

const AXIS_WIDTH = 56;
const MAX_BAR_WIDTH = 72;
const graph = byId("graph");

/** @param {number} frame */
export function frameFacts(frame) {
  const [busy, disturbedBy] = [frames.busy[frame], frames.disturbedBy[frame]];
  const parts = [time(frames.duration[frame]), busy >= 0 && `GPU busy ${time(busy)}`];
  parts.push(disturbedBy >= 0 && `disturbed by ${names[disturbedBy]}`, hitchTexts.has(frame) && "hitch");
  return parts.filter(Boolean).join(" · ");
}

/** Where frames outnumber pixels, a bar stands for several and shows the longest. */
function layOutBars() {
  const room = Math.max(graph.clientWidth - AXIS_WIDTH - 8, 1);
  const each = Math.max(1, Math.ceil(frameCount / room));
  const count = Math.ceil(frameCount / each);
  const frameOf = (/** @type {number} */ bar) => {
    let longest = bar * each;
    for (let frame = longest; frame < Math.min((bar + 1) * each, frameCount); frame++) {
      if (frames.duration[frame] > frames.duration[longest]) longest = frame;
    }
    return longest;
  };
  return { each, count, step: Math.min(room / count, MAX_BAR_WIDTH), frameOf };
}

/** @param {number} frame */
function pickedPassTime(frame) {
  let total = 0;
  const [first, end] = picked.pass < 0 ? [0, 0] : partOf(frames.samplesEnd, frame);
  for (let sample = first; sample < end; sample++) {
    if (samples.pass[sample] === picked.pass) total += samples.duration[sample];
  }
  return total;
}

/** @param {CanvasRenderingContext2D} ctx @param {number} width @param {number} height */
function drawGraph(ctx, width, height) {
  const { frame_time: usual, gpu_busy: busy } = data.frameStats;
  if (!usual) return;
  // A tool's frame or a long hitch would flatten the rest, so it runs off the top.
  const top = 1.1 * Math.max(Math.min(usual.max_ns, 6 * usual.median_ns), busy?.median_ns ?? 0, 1);
  const floor = height - 16;
  const rise = (/** @type {number} */ ns) => Math.min(ns / top, 1) * (floor - 4);

  ctx.textAlign = "right";
  for (let gap = roundStep(top / 4.5), ns = gap; ns < top * 0.97; ns += gap) {
    ctx.fillStyle = palette.line;
    ctx.fillRect(AXIS_WIDTH, Math.round(floor - rise(ns)), width, 1);
    ctx.fillStyle = palette.faint;
    ctx.fillText(time(ns), AXIS_WIDTH - 6, floor - rise(ns) + 1);
  }

  const { each, count, step, frameOf } = layOutBars();
  const thickness = step < 4 ? step : step - Math.ceil(step / 10);
  const pickedLeft = AXIS_WIDTH + Math.floor(picked.frame / each) * step;
  ctx.fillStyle = palette.tint;
  ctx.fillRect(pickedLeft - 2, 0, thickness + 4, height);
  const labelEvery = Math.max(1, roundStep(60 / step));
  ctx.textAlign = "center";
  for (let bar = 0; bar < count; bar++) {
    const [frame, left] = [frameOf(bar), AXIS_WIDTH + bar * step];
    const fill = (/** @type {number} */ ns, /** @type {string} */ colour, inset = 0) => {
      ctx.fillStyle = colour;
      ctx.fillRect(left + inset, floor - rise(ns), thickness - 2 * inset, rise(ns));
    };
    const isDisturbed = frames.disturbedBy[frame] >= 0;
    fill(frames.duration[frame], palette[hitchTexts.has(frame) ? "hitch" : isDisturbed ? "disturbed" : "frame"]);
    // The GPU's bars are inset, so that the frame's bar shows behind GPU work that takes longer.
    const inset = Math.floor(thickness / 5);
    ctx.globalAlpha = isDisturbed ? 0.4 : 1;
    fill(Math.max(frames.busy[frame], 0), palette.gpu, inset);
    fill(pickedPassTime(frame), palette.chosen, inset);
    ctx.globalAlpha = 1;
    if (bar % labelEvery === 0) {
      ctx.fillStyle = palette.faint;
      ctx.fillText(String(frames.index[bar * each]), left + thickness / 2, floor + 9);
    }
  }
  ctx.strokeStyle = palette.accent;
  ctx.strokeRect(pickedLeft - 1.5, 0.5, thickness + 3, floor + 1);
}

export function showGraph() {
  const repaint = painter(graph, drawGraph);
  if (frameCount === 0) return;
  const point = (/** @type {PointerEvent} */ event) => {
    const { count, step, frameOf } = layOutBars();
    const frame = frameOf(Math.min(Math.max(Math.floor((event.offsetX - AXIS_WIDTH) / step), 0), count - 1));
    showTooltip(event, `Frame ${frames.index[frame]}`, frameFacts(frame));
    if (event.buttons === 1) pickFrame(frame);
  };
  graph.addEventListener("pointerdown", point);
  graph.addEventListener("pointermove", point);
  const stepBy = (/** @type {number} */ count) => () => pickFrame(picked.frame + count);
  onKeys(graph, {
    arrowleft: stepBy(-1), arrowright: stepBy(1), pageup: stepBy(-10), pagedown: stepBy(10),
    home: stepBy(-frameCount), end: stepBy(frameCount),
  });
  Object.assign(graph, { ariaValueMin: frames.index[0], ariaValueMax: frames.index.at(-1) });
  follow(() => {
    graph.ariaValueNow = String(frames.index[picked.frame]);
    byId("frame-facts").textContent = `Frame ${graph.ariaValueNow} · ${frameFacts(picked.frame)}`;
    repaint();
  });
}
