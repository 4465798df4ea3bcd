// Lists the calls of the selected row, longest first. A click goes to one.

import { callsIn, longestCalls, pickedCalls } from "./calls.js";
import { data, events, frames, ownerOf, threadName } from "./data.js";
import { element, meter } from "./dom.js";
import { amount, milliseconds, time } from "./format.js";
import { eventSelection, pick, sampleSelection } from "./state.js";

const MAX_CALLS_LISTED = 200;

/** @type {WeakMap<Calls, {count: number, listed: number[]}>} */
const listsOfAllFrames = new WeakMap();

/** A sample that only holds other calls of the row is no call itself. @param {Calls} calls @param {number[]} items */
function listOf(calls, items) {
  const real = items.filter((item) => calls.counts?.[item] !== 0);
  return { count: real.length, listed: longestCalls(calls, real, MAX_CALLS_LISTED) };
}

/** A pass's figures are for a frame, so its calls are too, unless the frame has none. @param {Picked} picked */
export function callListPanel({ frame, sample, event, total, activity }) {
  const calls = pickedCalls();
  const inFrame = total < 0 && activity < 0 ? callsIn(calls, frame) : [];
  if (calls.items.length === 0 || inFrame.length === 1) return false;
  const list = inFrame.length > 0 ? listOf(calls, inFrame) : (listsOfAllFrames.get(calls) ?? listOf(calls, calls.items));
  if (inFrame.length === 0) listsOfAllFrames.set(calls, list);
  const [{ listed }, isCpu] = [list, calls.source === "events"];
  const buttons = listed.map((item) => {
    const owner = ownerOf(isCpu ? frames.eventsEnd : frames.samplesEnd, item);
    const start = `at ${milliseconds(data[calls.source].begin[item] - frames.begin[owner])} ms`;
    const place = inFrame.length > 0 ? start : `frame ${frames.index[owner]}${isCpu ? `, ${threadName(events.thread[item])}` : ""}`;
    const count = calls.counts && calls.counts[item] > 1 ? `, ${amount(calls.counts[item])} calls` : "";
    const length = element("span", meter(calls.times[item] / (calls.times[listed[0]] || 1)), time(calls.times[item]));
    const button = element("button", { class: "call", id: `call-${item}`, "aria-pressed": String(item === (isCpu ? event : sample)) },
      element("bdi", {}, place + count), length);
    button.onclick = () => pick(isCpu ? eventSelection(item) : { ...sampleSelection(item), total });
    return button;
  });
  const title = inFrame.length > 0 ? `Calls in frame ${frames.index[frame]}` : "Calls in all frames";
  const more = list.count - listed.length;
  return element("div", { id: "call-list" }, element("h3", {}, title), ...buttons,
    more > 0 && element("p", { class: "faint" }, `and ${amount(more)} shorter ones, which the timeline highlights too`));
}
