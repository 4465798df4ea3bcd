// Starts the page's parts, and holds the keys that work everywhere.

import { data, frameCount, frames, head } from "./data.js";
import { showDetails } from "./details.js";
import { byId, onKeys } from "./dom.js";
import { readPalette } from "./format.js";
import { showGraph } from "./graph.js";
import { showHeader } from "./header.js";
import { pick, picked, pickFrame, pickNothing } from "./state.js";
import { showTable } from "./table.js";
import { fitCapture, fitFrame, fitSelection, pan, showTimeline, zoom } from "./timeline.js";

/** @param {"dark" | "light"} theme */
function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  readPalette();
  pick({});
}

/** Returns the hitch that triggered the capture, or else the most typical of the frames that timings come from. */
function firstFrame() {
  if (head.trigger.frame !== undefined && frames.index.includes(head.trigger.frame)) {
    return frames.index.indexOf(head.trigger.frame);
  }
  const distance = (/** @type {number} */ frame) =>
    frames.timed[frame] ? Math.abs(frames.duration[frame] - (data.frameStats.frame_time?.median_ns ?? 0)) : Infinity;
  return frames.index.reduce((best, _, frame) => (distance(frame) < distance(best) ? frame : best), frameCount ? 0 : -1);
}

function pickNextHitch() {
  const hitch = data.hitches.find(({ frame }) => frame > picked.frame) ?? data.hitches.at(0);
  if (hitch) pickFrame(hitch.frame);
}

const switchTheme = () => setTheme(document.documentElement.dataset.theme === "dark" ? "light" : "dark");
const showKeys = () => /** @type {HTMLDialogElement} */ (byId("keys")).showModal();
byId("theme").onclick = switchTheme;
byId("show-keys").onclick = showKeys;
onKeys(byId("keys"), { escape: () => /** @type {HTMLDialogElement} */ (byId("keys")).close() });
onKeys(document.body, {
  "[": () => pickFrame(picked.frame - 1), "]": () => pickFrame(picked.frame + 1), h: pickNextHitch,
  w: () => zoom(2 / 3), s: () => zoom(3 / 2), "+": () => zoom(2 / 3), "-": () => zoom(3 / 2),
  a: () => pan(-0.15), d: () => pan(0.15), f: fitSelection, 0: fitFrame, 1: fitCapture,
  "/": () => byId("search").focus(), t: switchTheme, "?": showKeys, escape: pickNothing,
});

showHeader();
showGraph();
showTimeline();
showTable();
showDetails();
picked.frame = firstFrame();
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const followSystemTheme = () => setTheme(prefersDark.matches ? "dark" : "light");
prefersDark.onchange = followSystemTheme;
followSystemTheme();
