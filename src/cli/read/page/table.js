// Shows the table as a tree that folds, or as a flat list when it is sorted or searched. Only the rows in view exist.

import { byId, element, meter, onKeys, swatch } from "./dom.js";
import { amount } from "./format.js";
import { flatRows, NAME_TITLE, treeRows } from "./rows.js";
import { searchMatches } from "./search.js";
import { SHEETS } from "./sheets.js";
import { follow, picked, setTable, tableSettings } from "./state.js";
import { searchBox } from "./tabs.js";
import { fitSelection } from "./view.js";

const ROW_HEIGHT = 22;
/** Browsers limit an element's height, so a longer list scrolls by more than a row's height a row. */
const MAX_TABLE_HEIGHT = 8_000_000;

const tableScroller = byId("table-scroller");
const grid = /** @type {HTMLTableElement} */ (byId("table"));
const rowCount = element("output", { id: "row-count" });

let sheet = SHEETS.totals();
/** @type {Set<number>} */
const folded = new Set();
/** @type {number[]} */
let rows = [];
/** The first child of each item, while the rows are a tree. @type {Int32Array | undefined} */
let firstChildren;
let topRow = 0;

const parentOf = (/** @type {number} */ item) => sheet.parents?.[item] ?? -1;
const hasChildren = (/** @type {number} */ item) => (firstChildren?.[item - sheet.first] ?? -1) >= 0;
const sortingNow = () => [{ title: NAME_TITLE }, ...sheet.columns].some(({ title }) => title === tableSettings.sorting?.title)
  ? tableSettings.sorting
  : undefined;
const rowsInView = () => Math.max(Math.floor(tableScroller.clientHeight / ROW_HEIGHT) - 1, 1);
const lastTopRow = () => Math.max(rows.length - rowsInView(), 0);
const pixelsPerRow = () => (tableScroller.scrollHeight - tableScroller.clientHeight) / Math.max(lastTopRow(), 1);

function listRows() {
  const [isMatch, sorting] = [searchMatches()?.[tableSettings.tab], sortingNow()];
  const listed = sheet.parents && !isMatch && !sorting ? treeRows(sheet, sheet.parents, folded) : flatRows(sheet, isMatch, sorting);
  ({ rows, firstChildren } = listed);
  const whole = isMatch || sheet.leftOut ? `of ${amount(sheet.end - sheet.first + (sheet.leftOut ?? 0))} ` : "";
  rowCount.textContent = `${amount(listed.count)} ${whole}${sheet.noun}`;
  byId("table-height").style.height = `${Math.min((rows.length + 1) * ROW_HEIGHT, MAX_TABLE_HEIGHT)}px`;
  grid.ariaRowCount = String(rows.length + 1);
  drawRows();
}

/** @param {number} item */
function nameCell(item) {
  const path = [];
  for (let at = parentOf(item); at >= 0; at = parentOf(at)) path.unshift(sheet.name(at));
  const name = sheet.name(item);
  const fold = !hasChildren(item) ? "" : folded.has(item) ? "▸" : "▾";
  const note = firstChildren || path.length === 0 ? sheet.note(item) : path.join(" / ");
  // However deep the row is, some of its name has to show.
  const indent = firstChildren ? Math.min(path.length, 8) * 12 : 0;
  return element(
    "td",
    { class: "text", title: [...path, name].join(" / "), style: `padding-left: ${8 + indent}px` },
    firstChildren && element("span", { class: "fold" }, fold),
    swatch(sheet.colour(item)),
    element("bdi", {}, name.replace(/\s/g, " ")),
    element("span", { class: "faint" }, `  ${note.replace(/\s/g, " ")}`),
  );
}

function drawRows() {
  topRow = Math.min(topRow, lastTopRow());
  const made = rows.slice(topRow, topRow + rowsInView()).map((item, nth) => {
    const cells = sheet.columns.map(({ value, format, full }) => {
      const number = value(item);
      if (number === undefined) return element("td");
      return element("td", full ? meter(number / full) : { class: number ? undefined : "faint" }, format(number));
    });
    const attributes = { "aria-selected": String(item === sheet.selected()), "aria-rowindex": String(topRow + nth + 2) };
    const row = element("tr", { ...attributes, class: sheet.isHighlighted?.(item) ? "highlighted" : undefined }, nameCell(item), ...cells);
    row.onclick = ({ target, detail }) => {
      if (target instanceof Element && target.matches(".fold:not(:empty)")) setFolded(item, folded.has(item) ? "unfolded" : "folded");
      else if (detail > 1) fitSelection();
      else sheet.select(item);
    };
    return row;
  });
  grid.tBodies[0].replaceChildren(...made);
  // A column is as wide as the widest figure that it has shown, so that it keeps still as the rows scroll.
  const headings = [...grid.querySelectorAll("th")].slice(1);
  const widths = headings.map((heading) => heading.getBoundingClientRect().width);
  headings.forEach((heading, nth) => (heading.style.minWidth = `${widths[nth]}px`));
}

/** A heading sorts one way, then the other, then gives the first order back. */
function drawHeadings() {
  const sorting = sortingNow();
  const cells = [{ title: NAME_TITLE, hint: undefined }, ...sheet.columns].map(({ title, hint }, nth) => {
    const button = element("button", { title: hint }, title);
    const sign = sorting?.title === title ? sorting.sign : 0;
    button.onclick = () => {
      const firstSign = nth === 0 ? 1 : -1;
      setTable({ sorting: sign === -firstSign ? undefined : { title, sign: sign ? -sign : firstSign } });
      grid.querySelectorAll("button")[nth].focus();
    };
    const attributes = { class: nth === 0 ? "text" : undefined, "aria-sort": ["descending", undefined, "ascending"][sign + 1] };
    return element("th", attributes, button, nth === 0 && rowCount);
  });
  grid.tHead?.replaceChildren(element("tr", {}, ...cells));
}

/** @param {number} item @param {"folded" | "unfolded"} state */
function setFolded(item, state) {
  if (state === "folded") folded.add(item);
  else folded.delete(item);
  listRows();
}

/** @param {number} row */
function scrollToRow(row) {
  if (row === topRow) return;
  topRow = row;
  tableScroller.scrollTop = row * pixelsPerRow();
}

function revealRow() {
  const item = sheet.selected();
  let hasUnfolded = false;
  for (let at = parentOf(item); at >= 0; at = parentOf(at)) hasUnfolded = folded.delete(at) || hasUnfolded;
  if (hasUnfolded) listRows();
  const row = rows.indexOf(item);
  if (row >= 0) scrollToRow(Math.max(Math.min(topRow, row), row - rowsInView() + 1));
  drawRows();
}

function followTableKeys() {
  const move = (/** @type {() => number} */ count) => () => {
    const row = Math.min(Math.max(rows.indexOf(sheet.selected()) + count(), 0), rows.length - 1);
    if (row >= 0) sheet.select(rows[row]);
  };
  const foldOrLeave = () => {
    const item = sheet.selected();
    if (hasChildren(item) && !folded.has(item)) setFolded(item, "folded");
    else if (parentOf(item) >= 0) sheet.select(parentOf(item));
  };
  onKeys(tableScroller, {
    arrowdown: move(() => 1), arrowup: move(() => -1), pagedown: move(rowsInView), pageup: move(() => -rowsInView()),
    home: move(() => -rows.length), end: move(() => rows.length),
    arrowleft: foldOrLeave, arrowright: () => setFolded(sheet.selected(), "unfolded"),
  });
  const enterTable = () => {
    tableScroller.focus();
    move(() => -rows.length)();
  };
  const clear = () => {
    setTable({ search: "" });
    revealRow();
    tableScroller.focus();
  };
  onKeys(searchBox, { arrowdown: enterTable, enter: enterTable, escape: clear });
}

export function showTable() {
  tableScroller.onscroll = () => {
    const row = Math.round(tableScroller.scrollTop / (pixelsPerRow() || 1));
    if (row === topRow) return;
    topRow = row;
    drawRows();
  };
  new ResizeObserver(drawRows).observe(tableScroller);
  followTableKeys();
  let shown = { ...tableSettings, frame: NaN };
  follow(() => {
    const now = { ...tableSettings, frame: picked.frame };
    const isOtherSheet = now.tab !== shown.tab || now.by !== shown.by;
    const isOtherOrder = now.search !== shown.search || now.sorting !== shown.sorting;
    const isOtherFrame = now.frame !== shown.frame;
    const isFirst = Number.isNaN(shown.frame);
    shown = now;
    if (isOtherSheet) folded.clear();
    if (isOtherSheet || isOtherOrder) scrollToRow(0);
    if (isOtherSheet || isOtherFrame) sheet = SHEETS[now.tab]();
    if (isOtherSheet || isOtherFrame || isOtherOrder) {
      drawHeadings();
      listRows();
    }
    // A new order starts at its top.
    if (!isOtherOrder || isOtherSheet || isFirst) revealRow();
  });
}
