// Shows the table as a tree that folds, or as a flat list when it is sorted or searched. Only the rows in view exist.

import { names, pathTo } from "./data.js";
import { byId, element, meter, onKeys, swatch } from "./dom.js";
import { amount } from "./format.js";
import { callSheet, passSheet } from "./sheets.js";
import { follow, picked } from "./state.js";
import { fitSelection } from "./timeline.js";

const ROW_HEIGHT = 22;
const NAME_WIDTH = 260;
/** Browsers limit an element's height, so a longer list scrolls by more than a row's height a row. */
const MAX_TABLE_HEIGHT = 8_000_000;
const SORT_MARK_WIDTH = 22;
const NAME_TITLE = "Name";

const tableScroller = byId("table-scroller");
const grid = /** @type {HTMLTableElement} */ (byId("table"));
const searchBox = /** @type {HTMLInputElement} */ (byId("search"));

let makeSheet = passSheet;
let sheet = makeSheet();
/** @type {{title: string, sign: number} | undefined} */
let sorting;
/** @type {Set<number>} */
const folded = new Set();
/** @type {number[]} */
let rows = [];
let isTree = true;
let topRow = 0;
/** The first child of each item, or -1. The index counts from the sheet's first item. */
let firstChildren = new Int32Array();

function treeRows() {
  const { first, end, parents } = sheet;
  const nextSiblings = new Int32Array(end - first);
  firstChildren = new Int32Array(end - first).fill(-1);
  let root = -1;
  for (let item = end - 1; item >= first; item--) {
    const parent = parents[item];
    nextSiblings[item - first] = parent < 0 ? root : firstChildren[parent - first];
    if (parent < 0) root = item;
    else firstChildren[parent - first] = item;
  }
  /** @type {number[]} */
  const order = [];
  const add = (/** @type {number} */ item) => {
    for (; item >= 0; item = nextSiblings[item - first]) {
      order.push(item);
      if (!folded.has(item)) add(firstChildren[item - first]);
    }
  };
  add(root);
  return order;
}

/** @type {string[] | undefined} */
let lowerNames;

/** Returns the matching items, sorted. Absent values come last in either direction. @param {string} wanted */
function flatRows(wanted) {
  const { first, end } = sheet;
  const lower = (lowerNames ??= names.map((name) => name.toLowerCase()));
  const found = [];
  for (let item = first; item < end; item++) if (lower[sheet.names[item]].includes(wanted)) found.push(item);
  const column = sheet.columns.find(({ title }) => title === sorting?.title);
  const sign = sorting?.sign ?? 1;
  if (column) {
    const keys = new Float64Array(end - first);
    for (const item of found) keys[item - first] = sign * (column.value(item) ?? sign * Number.MAX_VALUE);
    found.sort((a, b) => keys[a - first] - keys[b - first]);
  } else if (sorting?.title === NAME_TITLE) {
    const { compare } = new Intl.Collator("en", { numeric: true });
    found.sort((a, b) => (sheet.names[a] === sheet.names[b] ? 0 : sign * compare(lower[sheet.names[a]], lower[sheet.names[b]])));
  }
  return found;
}

const rowsInView = () => Math.max(Math.floor(tableScroller.clientHeight / ROW_HEIGHT) - 1, 1);
const lastTopRow = () => Math.max(rows.length - rowsInView(), 0);
const pixelsPerRow = () => (tableScroller.scrollHeight - tableScroller.clientHeight) / Math.max(lastTopRow(), 1);

function listRows() {
  const wanted = searchBox.value.trim().toLowerCase();
  isTree = !wanted && !sorting;
  rows = isTree ? treeRows() : flatRows(wanted);
  const all = amount(sheet.end - sheet.first);
  byId("row-count").textContent = `${wanted ? `${amount(rows.length)} of ` : ""}${all} ${sheet.noun}`;
  byId("table-height").style.height = `${Math.min((rows.length + 1) * ROW_HEIGHT, MAX_TABLE_HEIGHT)}px`;
  grid.ariaRowCount = String(rows.length + 1);
  drawRows();
}

/** @param {number} item */
function nameCell(item) {
  const path = pathTo({ parent: sheet.parents, name: sheet.names }, item);
  const name = names[sheet.names[item]];
  const fold = firstChildren[item - sheet.first] < 0 ? "" : folded.has(item) ? "▸" : "▾";
  const note = isTree ? sheet.kind(item).replace("label", "") : path.join(" / ");
  return element(
    "td",
    { class: "text", title: [...path, name].join(" / "), style: `padding-left: ${8 + (isTree ? path.length * 14 : 0)}px` },
    isTree && element("span", { class: "fold" }, fold),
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
    const row = element("tr", attributes, nameCell(item), ...cells);
    row.onclick = ({ target, detail }) => {
      if (target instanceof Element && target.matches(".fold:not(:empty)")) setFolded(item, folded.has(item) ? "unfolded" : "folded");
      else if (detail > 1) fitSelection();
      else sheet.select(item);
    };
    return row;
  });
  grid.tBodies[0].replaceChildren(...made);
}

/** A heading sorts one way, then the other, then gives the tree back. */
function drawHeadings() {
  const columns = [{ title: NAME_TITLE, hint: undefined, width: 0 }, ...sheet.columns];
  const cells = columns.map(({ title, hint, width }, nth) => {
    const button = element("button", { title: hint }, title);
    const sign = sorting?.title === title ? sorting.sign : 0;
    button.onclick = () => {
      const firstSign = nth === 0 ? 1 : -1;
      sorting = sign === -firstSign ? undefined : { title, sign: sign ? -sign : firstSign };
      scrollToRow(0);
      drawHeadings();
      listRows();
      grid.querySelectorAll("button")[nth].focus();
    };
    const look = nth === 0 ? { class: "text" } : { style: `width: ${width + Math.abs(sign) * SORT_MARK_WIDTH}px` };
    return element("th", { ...look, "aria-sort": ["descending", undefined, "ascending"][sign + 1] }, button);
  });
  grid.style.minWidth = `${columns.reduce((sum, { width }) => sum + width, NAME_WIDTH + SORT_MARK_WIDTH)}px`;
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
  for (let at = sheet.parents[item]; at >= 0; at = sheet.parents[at]) hasUnfolded = folded.delete(at) || hasUnfolded;
  if (hasUnfolded) listRows();
  const row = rows.indexOf(item);
  if (row >= 0) scrollToRow(Math.max(Math.min(topRow, row), row - rowsInView() + 1));
  drawRows();
}

function loadSheet() {
  sheet = makeSheet();
  byId("tab-passes").ariaPressed = String(makeSheet === passSheet);
  byId("tab-calls").ariaPressed = String(makeSheet === callSheet);
  drawHeadings();
  listRows();
}

function followTableKeys() {
  const move = (/** @type {() => number} */ count) => () => {
    const row = Math.min(Math.max(rows.indexOf(sheet.selected()) + count(), 0), rows.length - 1);
    if (row >= 0) sheet.select(rows[row]);
  };
  const foldOrLeave = () => {
    const item = sheet.selected();
    if (isTree && firstChildren[item - sheet.first] >= 0 && !folded.has(item)) setFolded(item, "folded");
    else if (sheet.parents[item] >= 0) sheet.select(sheet.parents[item]);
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
    searchBox.value = "";
    listRows();
    revealRow();
    tableScroller.focus();
  };
  onKeys(searchBox, { arrowdown: enterTable, enter: enterTable, escape: clear });
}

export function showTable() {
  for (const [id, make] of Object.entries({ "tab-passes": passSheet, "tab-calls": callSheet })) {
    byId(id).onclick = () => {
      [makeSheet, sorting] = [make, undefined];
      folded.clear();
      scrollToRow(0);
      loadSheet();
      revealRow();
    };
  }
  searchBox.oninput = () => {
    scrollToRow(0);
    listRows();
  };
  tableScroller.onscroll = () => {
    const row = Math.round(tableScroller.scrollTop / (pixelsPerRow() || 1));
    if (row === topRow) return;
    topRow = row;
    drawRows();
  };
  new ResizeObserver(drawRows).observe(tableScroller);
  followTableKeys();
  let shownFrame = NaN;
  follow(() => {
    if (picked.frame !== shownFrame) loadSheet();
    shownFrame = picked.frame;
    revealRow();
  });
}
