// Shows the selection's counters, by pipeline stage.

import { data, head, valuesOf } from "./data.js";
import { element, meter } from "./dom.js";
import { amount } from "./format.js";

/** Ranks a counter within its stage. Busy times come first, then instruction counts. @param {number} key */
function counterRank(key) {
  const { name, unit } = head.counters[key];
  if (/Busy|Time$/.test(name) || unit === "nanoseconds") return 0;
  return /Inst(Count|s|ructions)|_inst_/.test(name) ? 1 : 2;
}

/** @param {number} key @param {Map<number, number>[]} columns */
function counterRow(key, columns) {
  const { name, description, unit, device_wide: isWide } = head.counters[key];
  const cells = columns.map((values) => {
    const value = values.get(key);
    if (value === undefined) return element("td", { class: "faint", title: "Not measured" }, "–");
    return element("td", unit === "percent" ? meter(value / 100) : { class: value ? undefined : "faint" }, amount(value, unit));
  });
  const wide = isWide && element("span", { class: "faint", title: "It counts all that the GPU did meanwhile" }, " whole GPU");
  return element("tr", {}, element("th", { scope: "row", title: description }, name, wide), ...cells);
}

/** Few frames have counters, so a call is shown beside its pass, which has those of all frames. @param {Picked} picked */
export function counterPanel({ sample, pass }) {
  const sources = [
    { title: "This call", hint: "In this frame", values: valuesOf(data.sampleCounters, sample) },
    {
      title: "Per frame",
      hint: "The whole pass, as a median of the frames that have the counter",
      values: valuesOf(data.passCounters, pass),
    },
  ].filter(({ values }) => values.size > 0);
  if (sources.length === 0) {
    // The counters of a group are in the rows of its members.
    const expectsCounters = head.counters.length > 0 && (sample >= 0 || pass >= 0) && !data.passes.overlap[pass];
    return expectsCounters && element("p", { class: "faint" }, "No counters were measured for this.");
  }
  const columns = sources.map(({ values }) => values);
  const keys = [...new Set(columns.flatMap((values) => [...values.keys()]))];
  keys.sort((a, b) => counterRank(a) - counterRank(b) || a - b);

  const headings = sources.map(({ title, hint }) => element("td", { title: hint }, title));
  const top = element("tr", {}, element("th", {}, element("h3", {}, "Counters")), ...headings);
  const table = element("table", { class: "counters" }, element("thead", {}, top));
  const stages = data.stages.map((stage) => {
    const own = keys.filter((key) => data.counterStages[key] === stage);
    return { stage, own, isIdle: own.every((key) => columns.every((values) => !values.get(key))) };
  });
  // The stages that did nothing go last.
  stages.sort((a, b) => Number(a.isIdle) - Number(b.isIdle));
  for (const { stage, own, isIdle } of stages.filter(({ own }) => own.length > 0)) {
    const title = element("th", { scope: "rowgroup", colspan: String(columns.length + 1) }, stage);
    const group = element("tbody", { class: isIdle ? "faint" : undefined }, element("tr", { class: "stage" }, title));
    table.appendChild(group).append(...own.map((key) => counterRow(key, columns)));
  }
  return table;
}
