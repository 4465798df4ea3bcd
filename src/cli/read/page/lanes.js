// Lays the whole capture out in rows, once, so that drawing needs only binary searches.

import { bisect, data, events, frameCount, head, passes, samples, threadName } from "./data.js";

export const RULER_HEIGHT = 20;
export const LANE_HEIGHT = 18;
const TRACK_GAP = 4;
/** Threads' events that overlap more deeply share the last lane. */
const MAX_THREAD_LANES = 48;

/** @type {Lane[]} */
export const lanes = [];
/** @type {Track[]} */
export const tracks = [];

/** @param {string} title @param {string} subtitle @param {Lane["source"]} source @param {number[][]} rows */
function addTrack(title, subtitle, source, rows) {
  const top = tracks.at(-1)?.bottom ?? RULER_HEIGHT;
  rows.forEach((items, row) => lanes.push({ source, items, top: top + TRACK_GAP + row * LANE_HEIGHT }));
  tracks.push({ title, subtitle, top, bottom: top + rows.length * LANE_HEIGHT + 2 * TRACK_GAP });
}

/** Maps each value in a column to the indices that hold it. @param {number[]} column */
function groupBy(column) {
  /** @type {Map<number, number[]>} */
  const groups = new Map();
  column.forEach((value, item) => groups.get(value)?.push(item) ?? groups.set(value, [item]));
  return groups;
}

/** @param {Columns<"begin" | "duration">} table @param {number[]} items */
const inTimeOrder = ({ begin, duration }, items) =>
  items.sort((a, b) => begin[a] - begin[b] || duration[b] - duration[a]);

/** Each event takes the first lane that is free. @param {number[]} items */
function threadRows(items) {
  /** @type {number[][]} */
  const rows = [];
  /** @type {number[]} */
  const ends = [];
  for (const event of inTimeOrder(events, items)) {
    let row = 0;
    while (ends[row] > events.begin[event] && row < MAX_THREAD_LANES - 1) row++;
    ends[row] = events.begin[event] + events.duration[event];
    (rows[row] ??= []).push(event);
  }
  return rows;
}

/** Submissions get the first lane, as labels may span them. @param {number[]} items */
function queueRows(items) {
  /** @type {number[][]} */
  const rows = [];
  for (const sample of items) {
    const pass = samples.pass[sample];
    (rows[pass < 0 ? 0 : passes.depth[pass] + 1] ??= []).push(sample);
  }
  // An empty label lies where its neighbour begins, and has to come first.
  const { begin, duration } = samples;
  return rows.filter(Boolean).map((row) => row.sort((a, b) => begin[a] - begin[b] || duration[a] - duration[b])).flatMap(withoutEnclosed);
}

/** An empty label may lie in the middle of a group, and then needs a row beneath. @param {number[]} row */
function withoutEnclosed(row) {
  /** @type {number[][]} */
  const [outer, inner] = [[], []];
  let end = 0;
  for (const sample of row) {
    const isEnclosed = samples.duration[sample] === 0 && samples.begin[sample] < end;
    (isEnclosed ? inner : outer).push(sample);
    end = Math.max(end, samples.begin[sample] + samples.duration[sample]);
  }
  return inner.length > 0 ? [outer, inner] : [outer];
}

addTrack("Frames", "", "frames", [Array.from({ length: frameCount }, (_, frame) => frame)]);
for (const [id, items] of groupBy(events.thread)) {
  addTrack(threadName(id), `Thread ${id}`, "events", threadRows(items));
}
for (const [queue, items] of [...groupBy(samples.queue)].sort(([a], [b]) => a - b)) {
  const { name, family, index } = head.queues[queue];
  addTrack(`GPU ${name}`, `Queue ${family}.${index}`, "samples", queueRows(items));
}

/** Returns the position of a lane's first item that ends at or after a time. @param {Lane} lane @param {number} ns */
export function firstReaching({ source, items }, ns, from = 0) {
  const { begin, duration } = data[source];
  return bisect(from, items.length, (at) => begin[items[at]] + duration[items[at]] >= ns);
}

/** Returns the item nearest to a time, and its distance from that time. @param {Lane} lane @param {number} ns */
export function nearestIn(lane, ns) {
  const { begin, duration } = data[lane.source];
  const at = firstReaching(lane, ns);
  const near = lane.items.slice(Math.max(at - 1, 0), at + 1);
  const found = near.map((item) => ({ item, gap: Math.max(begin[item] - ns, ns - begin[item] - duration[item], 0) }));
  return found.sort((a, b) => a.gap - b.gap).at(0);
}
