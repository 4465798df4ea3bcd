// Keeps the view in the address's fragment, so that a link or a reload gives the same view.

import { activities } from "./activities.js";
import { data, events, frames, head, isBySubmission, passes, samples, totalsBy } from "./data.js";
import { foldedTracks } from "./gutter.js";
import { captureEnd, tracks } from "./lanes.js";
import { SHEETS } from "./sheets.js";
import { eventSelection, follow, NOTHING, pick, picked, sampleSelection, tableSettings } from "./state.js";
import { fitFrame, followView, MAX_VIEW_NS, setView, view } from "./view.js";

/** Safari allows 100 changes of the address in 30 s. So after a burst, such as a drag, changes wait their turn. */
const WRITE_BURST = 15;
const WRITE_INTERVAL_MS = 400;

/** Returns the hitch that triggered the capture, or else the most typical of the frames that timings come from. */
function firstFrame() {
  const trigger = frames.index.indexOf(head.trigger.frame ?? -1);
  if (trigger >= 0) return trigger;
  // The median submission is often an idle one, so there the busiest is taken.
  const { frame_time: usual, gpu_busy: busy } = data.frameStats;
  const [times, aim = 0] = isBySubmission ? [frames.busy, busy?.max_ns] : [frames.duration, usual?.median_ns];
  const distance = (/** @type {number} */ frame) => (frames.timed[frame] ? Math.abs(times[frame] - aim) : Infinity);
  return frames.index.reduce((best, _, frame) => (distance(frame) < distance(best) ? frame : best), frames.index.length ? 0 : -1);
}

/** A capture of a hitch opens on the passes, which show what grew in its frame. @returns {Tab} */
const firstTab = () => (head.trigger.kind === "hitch" && data.hitches.length > 0 ? "passes" : "totals");

function describeView() {
  const { frame, ...selection } = picked;
  const { tab, by, search, sorting } = tableSettings;
  const fields = {
    frame: frames.index[frame],
    ...Object.fromEntries(Object.entries(selection).filter(([, item]) => item >= 0)),
    tab,
    by,
    zoom: `${view.begin}_${view.span}`,
    search,
    sort: sorting && `${sorting.sign < 0 ? "-" : ""}${sorting.title}`,
    fold: [...foldedTracks].join("_"),
  };
  const known = Object.entries(fields).filter(([, value]) => value !== undefined && value !== "");
  return `#${new URLSearchParams(known.map(([name, value]) => [name, String(value)]))}`;
}

/** @param {URLSearchParams} fields @returns {Picked} */
function selectionIn(fields) {
  const below = (/** @type {string} */ name, /** @type {number} */ end) => {
    const text = fields.get(name) ?? "";
    return /^\d+$/.test(text) && Number(text) < end ? Number(text) : -1;
  };
  const wanted = frames.index.indexOf(below("frame", Infinity));
  const frame = wanted < 0 ? firstFrame() : wanted;
  const [sample, event] = [below("sample", samples.name.length), below("event", events.name.length)];
  const [total, pass] = [below("total", totalsBy(tableSettings.by).name.length), below("pass", passes.name.length)];
  const hitch = below("hitch", data.hitches.length);
  if (sample >= 0) return { ...sampleSelection(sample), total, hitch };
  if (event >= 0) return { ...eventSelection(event), ...(wanted >= 0 && { frame }), hitch };
  const activity = total < 0 && pass < 0 ? below("activity", activities.length) : -1;
  return { ...NOTHING, frame, total, pass, activity, hitch };
}

/** Shows what the address says. Each field that is malformed or out of range has its default instead. */
function readAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const sort = fields.get("sort");
  Object.assign(tableSettings, {
    tab: Object.keys(SHEETS).find((tab) => tab === fields.get("tab")) ?? firstTab(),
    by: Object.keys(data.totals).find((by) => by === fields.get("by")) ?? data.by,
    search: fields.get("search") ?? "",
    sorting: sort ? { title: sort.replace(/^-/, ""), sign: sort.startsWith("-") ? -1 : 1 } : undefined,
  });
  pick(selectionIn(fields));

  // Selecting a slice unfolds its track and moves the view, so these come after it.
  const folded = fields.get("fold")?.split("_") ?? [];
  foldedTracks.clear();
  for (const { id, source } of tracks) if (source !== "frames" && folded.includes(id)) foldedTracks.add(id);
  pick({});
  const [, begin, span] = (fields.get("zoom")?.match(/^(-?\d+)_(\d+)$/) ?? []).map(Number);
  if (span > 0 && span <= MAX_VIEW_NS && begin + span > 0 && begin <= captureEnd) setView(begin, span);
  else fitFrame();
}

/** Opens the page at its address, and from then on keeps the address current without adding to the history. */
export function followAddress() {
  let [written, nextTurn, isDue] = ["", 0, false];
  const read = () => {
    readAddress();
    written = describeView();
  };
  const write = () => {
    isDue = false;
    if (describeView() === written) return;
    written = describeView();
    nextTurn = Math.max(nextTurn, performance.now()) + WRITE_INTERVAL_MS;
    try {
      history.replaceState(null, "", written);
    } catch {
      // A page in a sandboxed frame may not change its address, and works without.
    }
  };
  const writeSoon = () => {
    if (isDue) return;
    isDue = true;
    const wait = nextTurn - performance.now() - WRITE_BURST * WRITE_INTERVAL_MS;
    if (wait > 0) setTimeout(write, wait);
    else queueMicrotask(write);
  };
  read();
  addEventListener("hashchange", read);
  follow(writeSoon);
  followView(writeSoon);
}
