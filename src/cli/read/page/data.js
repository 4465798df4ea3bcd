// Parses the capture's data, and looks things up in it.

/** @returns {Data} */
function parseData() {
  const script = document.getElementById("data");
  const parsed = JSON.parse(script?.textContent ?? "");
  script?.remove();
  for (const key of Object.keys(parsed)) {
    const [table, column] = key.split(".");
    if (column) (parsed[table] ??= {})[column] = parsed[key];
  }
  return parsed;
}

export const data = parseData();
export const { head, names, frames, samples, events, passes } = data;
export const frameCount = frames.index.length;
export const hitchTexts = new Map(data.hitches.map(({ frame, text }) => [frame, text]));

/** Only frames that end with a present have a rate. */
export const isPresented = data.frameStats.delimiter === "present";
/** A range of submissions is captured as one frame. */
export const isBySubmission = data.frameStats.delimiter === "submit" && head.trigger.kind !== "submit";

/** @param {Runs} runs */
function expand({ values, lengths }) {
  const column = new Float64Array(samples.name.length);
  let at = 0;
  values.forEach((value, run) => column.fill(value, at, (at += lengths[run])));
  return column;
}

/** @type {Map<string, Totals>} */
const expandedTotals = new Map();

/** Returns the totals in one grouping, which is expanded when it is first used. @param {string} by @returns {Totals} */
export function totalsBy(by) {
  let found = expandedTotals.get(by);
  if (!found) {
    const { rows, samples: runs } = data.totals[by];
    const [rowOf, counts] = [expand(runs.row), expand(runs.calls)];
    const times = expand(runs.timeElsewhere).map((ns, sample) => samples.duration[sample] - ns);
    const example = new Int32Array(rows.name.length);
    for (let sample = rowOf.length - 1; sample >= 0; sample--) if (rowOf[sample] >= 0) example[rowOf[sample]] = sample;
    expandedTotals.set(by, (found = { ...rows, rowOf, counts, times, example }));
  }
  return found;
}

/**
 * Returns the first number from `low` on for which `isPast` holds, or `high`.
 * @param {number} low @param {number} high @param {(at: number) => boolean} isPast
 */
export function bisect(low, high, isPast) {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (isPast(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** @param {number[]} ends @param {number} item @returns {[first: number, end: number]} */
export const partOf = (ends, item) => [ends[item - 1] ?? 0, ends[item] ?? 0];

/** @param {number[]} ends @param {number} member */
export const ownerOf = (ends, member) => bisect(0, ends.length, (at) => ends[at] > member);

/** @param {number} value */
export const present = (value) => (value < 0 ? undefined : value);

/** @param {Values} values @param {number} item */
export function valuesOf(values, item) {
  const [first, end] = item < 0 ? [0, 0] : partOf(values.ends, item);
  return new Map(values.keys.slice(first, end).map((key, nth) => [key, values.numbers[first + nth]]));
}

/** @param {Values} values @param {number} item @param {number} key */
export function valueOf(values, item, key) {
  for (let at = values.ends[item - 1] ?? 0; at < values.ends[item]; at++) {
    if (values.keys[at] === key) return values.numbers[at];
  }
  return undefined;
}

/**
 * Returns the names of what encloses an item, outermost first.
 * @param {Columns<"parent" | "name">} table @param {number} item
 */
export function pathTo(table, item) {
  const path = [];
  for (let at = table.parent[item]; at >= 0; at = table.parent[at]) path.unshift(names[table.name[at]]);
  return path;
}

const threadNames = new Map(head.threads?.map(({ id, name }) => [id, name]));

/** @param {number} id */
export const threadName = (id) => threadNames.get(id) ?? String(id);
