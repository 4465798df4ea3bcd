// Lists the members of the selected group, with their own times.

import { bisect, data, names } from "./data.js";
import { element } from "./dom.js";
import { amount, time } from "./format.js";

const MAX_MEMBERS_LISTED = 200;

/** @param {Picked} picked */
export function memberPanel({ pass }) {
  const { members } = data;
  const [first, end] = [pass, pass + 1].map((least) => bisect(0, members.pass.length, (at) => members.pass[at] >= least));
  if (end - first < 2) return false;
  const all = Array.from({ length: end - first }, (_, nth) => first + nth).sort((a, b) => members.alone[b] - members.alone[a]);
  const rows = all.slice(0, MAX_MEMBERS_LISTED).map((member) => {
    const [calls, alone] = [members.calls[member], members.alone[member]];
    const name = element("th", { scope: "row" }, element("bdi", {}, names[members.name[member]]), calls > 1 && ` ×${amount(calls)}`);
    return element("tr", {}, name, element("td", {}, alone >= 0 && time(alone)));
  });
  const hasTimes = members.alone[all[0]] >= 0;
  const note = hasTimes ? `The times below are part of no sum. They are ${data.alone}.` : "Capture with --isolate to time each by itself.";
  return element(
    "div",
    { id: "members" },
    element("h3", {}, "Members"),
    element("p", { class: "faint" }, `These ran with no barrier between them, and so have one time. ${note}`),
    element("table", { class: "counters" }, element("tbody", {}, ...rows)),
    all.length > rows.length && element("p", { class: "faint" }, `and ${amount(all.length - rows.length)} more`),
  );
}
