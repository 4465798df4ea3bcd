// Shows the capture's headline figures, hitches and warnings.

import { data, head } from "./data.js";
import { byId, element } from "./dom.js";
import { amount, time } from "./format.js";
import { pickFrame } from "./state.js";

const MAX_NOTICES = 100;

export function showHeader() {
  document.title = `${head.application.name} · vkshutter`;
  byId("program").textContent = head.application.name;
  byId("device").textContent = `${head.device.name} · ${head.started_at}`;

  const { frame_time: frame, gpu_busy: busy, low_1_percent_fps: low, limit } = data.frameStats;
  const fps = (/** @type {number} */ rate) => `${amount(Number(rate.toPrecision(3)))} fps`;
  const figures = [
    ["Median frame", frame && time(frame.median_ns), data.basis],
    ["Rate", frame?.median_ns && fps(1e9 / frame.median_ns), "At the median frame time"],
    ["p99", frame && time(frame.p99_ns), "99% of frames are this fast"],
    ["1% low", low && fps(low), "The rate over the slowest 1% of frames"],
    ["GPU busy", busy && time(busy.median_ns), "The median time for which any queue runs a frame's work"],
    ["Limit", limit && { gpu: "GPU", cpu: "CPU", neither: "Neither" }[limit], data.limit],
  ];
  for (const [term, value, hint] of figures.filter(([, value]) => value)) {
    const parts = [element("dt", {}, String(term)), element("dd", {}, String(value))];
    byId("figures").append(element("div", { title: String(hint) }, ...parts));
  }

  /** @param {"button" | "p"} tag @param {string} title @param {string} text */
  const notice = (tag, title, text) =>
    byId("notices").appendChild(element(tag, { class: "notice" }, element("b", {}, title), ` ${text}`));
  if (data.measuring) notice("p", "Measuring", data.measuring);
  for (const { frame, text } of data.hitches.slice(0, MAX_NOTICES)) {
    notice("button", "Hitch", text).onclick = () => pickFrame(frame);
  }
  const disturbances = data.disturbances ? `; disturbed ${data.disturbances}` : "";
  if (data.frameStats.clean_frames === 0) notice("p", "Warning", data.basis + disturbances);
  for (const warning of head.warnings.slice(0, MAX_NOTICES)) notice("p", "Warning", warning);
}
