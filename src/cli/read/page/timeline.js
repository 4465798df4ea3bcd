// Lets the user zoom, pan and select in the timeline, which has threads and queues on one ruler.

import { callsIn, pickedCalls } from "./calls.js";
import { data } from "./data.js";
import { byId, hideTooltip, onKeys, painter, showTooltip } from "./dom.js";
import { time } from "./format.js";
import { frameFacts } from "./graph.js";
import { GUTTER, lanesInView, paneAt, panes, placeTracks, revealLane } from "./gutter.js";
import { nearestIn, tracks } from "./lanes.js";
import { barName, drawTimeline, nsPerPixel, placeOfPicked } from "./slices.js";
import { follow, picked, pickEvent, pickFrame, pickNothing, pickSample } from "./state.js";
import { fitCapture, fitFrame, fitSelection, followView, pan, pickedBar, setView, view, zoom } from "./view.js";

const timeline = byId("timeline");
const timeAt = (/** @type {number} */ x) => view.begin + (x - GUTTER) * nsPerPixel(timeline.clientWidth);

/** @param {MouseEvent} event */
function barAt({ offsetX, offsetY }) {
  const under = paneAt(offsetY);
  const lane = lanesInView().find(({ top, height, pane }) => pane === under && offsetY >= top && offsetY < top + height)?.lane;
  const near = lane && nearestIn(lane, timeAt(offsetX));
  return lane && near && near.gap <= 3 * nsPerPixel(timeline.clientWidth) ? { source: lane.source, item: near.item } : undefined;
}

/** This is set during a pick in the timeline itself, which must leave the view where it is. */
let isPickingHere = false;

/** @param {Lane["source"]} source @param {number} item */
function pickBar(source, item) {
  isPickingHere = true;
  ({ frames: pickFrame, events: pickEvent, samples: pickSample })[source](item);
  isPickingHere = false;
}

/** With several calls selected, the first step goes to the first of them. @param {number} along @param {number} down */
function moveSelection(along, down) {
  const [bar, calls] = [pickedBar(), pickedCalls()];
  const firstCall = bar ? undefined : callsIn(calls, picked.frame).at(0);
  if (firstCall !== undefined) return pickBar(calls.source, firstCall);
  const lanes = placeTracks().flatMap((track) => track.lanes.map(({ lane }) => lane));
  const from = lanes.findIndex((lane) => placeOfPicked(lane) >= 0);
  const lane = from >= 0 ? lanes[from + down] : (lanes.find(({ source }) => source === "samples") ?? lanes[1]);
  if (!lane || lane.source === "frames") return;
  const middle = bar ? bar.begin + bar.span / 2 : view.begin + view.span / 2;
  const item = from >= 0 && along ? lane.items[placeOfPicked(lane) + along] : nearestIn(lane, middle)?.item;
  if (item !== undefined) pickBar(lane.source, item);
}

function revealSelection() {
  const bar = pickedBar();
  const lane = tracks.flatMap(({ lanes }) => lanes).find((lane) => placeOfPicked(lane) >= 0);
  if (!bar || !lane) return;
  if (bar.begin > view.begin + view.span || bar.begin + bar.span < view.begin) {
    setView(bar.begin - view.span / 10, view.span);
  }
  revealLane(lane);
}

function followPointer() {
  let dragged = 0;
  let last = { x: 0, y: 0 };
  /** @type {HTMLElement | undefined} */
  let draggedPane;
  timeline.addEventListener("pointerdown", (event) => {
    timeline.setPointerCapture(event.pointerId);
    [dragged, last, draggedPane] = [0, event, paneAt(event.offsetY)];
  });
  timeline.addEventListener("pointermove", (event) => {
    const isDragging = timeline.hasPointerCapture(event.pointerId);
    if (isDragging) {
      setView(view.begin - (event.x - last.x) * nsPerPixel(timeline.clientWidth), view.span);
      draggedPane?.scrollBy(0, last.y - event.y);
      [dragged, last] = [dragged + Math.hypot(event.x - last.x, event.y - last.y), event];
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
    event.preventDefault();
    const across = event.deltaX || (event.shiftKey ? event.deltaY : 0);
    if (Math.abs(across) >= Math.abs(event.deltaY)) pan(across / timeline.clientWidth);
    else zoom(Math.exp(event.deltaY / 400), timeAt(event.offsetX));
  }, { passive: false });
}

export function showTimeline() {
  const repaint = painter(timeline, drawTimeline);
  followPointer();
  onKeys(timeline, {
    arrowleft: () => moveSelection(-1, 0), arrowright: () => moveSelection(1, 0),
    arrowup: () => moveSelection(0, -1), arrowdown: () => moveSelection(0, 1), enter: fitSelection,
  });
  for (const pane of Object.values(panes)) pane.onscroll = repaint;
  addEventListener("resize", repaint);
  byId("fit-frame").onclick = fitFrame;
  byId("fit-all").onclick = fitCapture;
  followView(() => {
    byId("span").textContent = `${time(view.span)} across`;
    repaint();
  });
  let last = { ...picked };
  follow(() => {
    if (picked.frame !== last.frame && !isPickingHere) fitFrame();
    if (picked.sample !== last.sample || picked.event !== last.event) revealSelection();
    last = { ...picked };
    repaint();
  });
}
