// Lays the whole capture out in rows, once, so that drawing needs only binary searches.

import { bisect, data, events, frameCount, head, passes, samples, threadName } from "./data.js";

/** Threads' events that overlap more deeply share the last lane. */
const MAX_THREAD_LANES = 48;

/** @type {Track[]} */
export const tracks = [];

/** @param {string} id @param {string} title @param {string} subtitle @param {Lane["source"]} source @param {number[][]} rows */
function addTrack(id, title, subtitle, source, rows) {
  tracks.push({ id, title, subtitle, source, lanes: rows.map((items) => ({ source, items })) });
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

/** Of many threads only the first are in view, so those that submit come first. @param {number[]} items */
const submits = (items) => Number(items.some((event) => data.eventKinds[events.kind[event]] === "submit"));

addTrack("frames", "Frames", "", "frames", [Array.from({ length: frameCount }, (_, frame) => frame)]);
const threadEvents = [...groupBy(events.thread)].map(([id, items]) => ({ id, items, rank: submits(items) }));
for (const { id, items } of threadEvents.sort((a, b) => b.rank - a.rank)) {
  addTrack(`t${id}`, threadName(id), `Thread ${id}`, "events", threadRows(items));
}
for (const [queue, items] of [...groupBy(samples.queue)].sort(([a], [b]) => a - b)) {
  const { name, family, index } = head.queues[queue];
  addTrack(`q${queue}`, `GPU ${name}`, `Queue ${family}.${index}`, "samples", queueRows(items));
}

export const captureEnd = tracks.flatMap(({ lanes }) => lanes).reduce((end, { source, items }) => {
  const last = items.at(-1);
  return last === undefined ? end : Math.max(end, data[source].begin[last] + data[source].duration[last]);
}, 0);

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
