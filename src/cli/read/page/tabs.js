// Shows the bar above the table: its tabs, the grouping of the totals, and the search.

import { activities } from "./activities.js";
import { frames, partOf, passes } from "./data.js";
import { byId } from "./dom.js";
import { amount } from "./format.js";
import { searchMatches } from "./search.js";
import { SHEETS } from "./sheets.js";
import { follow, picked, setTable, tableSettings, totals } from "./state.js";

const TABS = /** @type {Tab[]} */ (Object.keys(SHEETS));
export const searchBox = /** @type {HTMLInputElement} */ (byId("search"));
const groupingBox = /** @type {HTMLSelectElement} */ (byId("by"));

/** Returns nothing while the search is empty. @param {Tab} tab */
function countMatches(tab) {
  const isMatch = searchMatches()?.[tab];
  if (!isMatch) return undefined;
  const ends = { totals: totals().name.length, passes: passes.name.length, cpu: activities.length };
  let count = 0;
  for (let [item, end] = tab === "calls" ? partOf(frames.samplesEnd, picked.frame) : [0, ends[tab]]; item < end; item++) {
    if (isMatch(item)) count++;
  }
  return count;
}

/** The tab that the search has left because it has no match. @type {Tab | undefined} */
let leftTab;

/** Shows another tab for as long as only others have matches. */
function searchTabs() {
  const home = leftTab ?? tableSettings.tab;
  tableSettings.search = searchBox.value;
  const tab = [home, tableSettings.tab, ...TABS].find((tab) => countMatches(tab) !== 0) ?? home;
  leftTab = tab === home ? undefined : home;
  setTable({ tab, sorting: tab === tableSettings.tab ? tableSettings.sorting : undefined });
}

export function showTabs() {
  for (const tab of TABS) byId(`tab-${tab}`).onclick = () => setTable({ tab, sorting: undefined });
  byId("tab-cpu").hidden = activities.length === 0;
  groupingBox.onchange = () => setTable({ by: groupingBox.value });
  searchBox.oninput = searchTabs;
  searchBox.onblur = () => (leftTab = undefined);
  follow(() => {
    for (const tab of TABS) {
      const [button, count] = [byId(`tab-${tab}`), countMatches(tab)];
      button.ariaPressed = String(tab === tableSettings.tab);
      button.dataset.matches = count === undefined ? "" : amount(count);
    }
    Object.assign(groupingBox, { value: tableSettings.by, hidden: tableSettings.tab !== "totals" });
    if (searchBox.value !== tableSettings.search) searchBox.value = tableSettings.search;
  });
}
