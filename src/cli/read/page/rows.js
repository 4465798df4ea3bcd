// Puts a sheet's rows in order: as a tree, or as a flat list.

export const NAME_TITLE = "Name";

/**
 * Returns the rows in tree order, and each item's first child or -1, counted from the sheet's first item.
 * @param {Sheet} sheet @param {number[]} parents @param {Set<number>} folded
 */
export function treeRows({ first, end, isEmpty }, parents, folded) {
  const nextSiblings = new Int32Array(end - first);
  const firstChildren = new Int32Array(end - first).fill(-1);
  let [root, count] = [-1, 0];
  for (let item = end - 1; item >= first; item--) {
    if (isEmpty?.(item) && firstChildren[item - first] < 0) continue;
    const parent = parents[item];
    nextSiblings[item - first] = parent < 0 ? root : firstChildren[parent - first];
    if (parent < 0) root = item;
    else firstChildren[parent - first] = item;
    count++;
  }
  /** @type {number[]} */
  const rows = [];
  const add = (/** @type {number} */ item) => {
    for (; item >= 0; item = nextSiblings[item - first]) {
      rows.push(item);
      if (!folded.has(item)) add(firstChildren[item - first]);
    }
  };
  add(root);
  return { rows, firstChildren, count };
}

/**
 * Returns the rows as a list. Absent values come last in either direction. A search also finds the empty rows.
 * @param {Sheet} sheet @param {((item: number) => boolean) | undefined} isMatch @param {Sorting | undefined} sorting
 */
export function flatRows({ first, end, columns, name, isEmpty }, isMatch, sorting) {
  const rows = [];
  for (let item = first; item < end; item++) if (isMatch ? isMatch(item) : !isEmpty?.(item)) rows.push(item);
  const column = columns.find(({ title }) => title === sorting?.title);
  const sign = sorting?.sign ?? 1;
  if (column) {
    const keys = new Float64Array(end - first);
    for (const item of rows) keys[item - first] = sign * (column.value(item) ?? sign * Number.MAX_VALUE);
    rows.sort((a, b) => keys[a - first] - keys[b - first]);
  } else if (sorting?.title === NAME_TITLE) {
    const { compare } = new Intl.Collator("en", { numeric: true, sensitivity: "accent" });
    rows.sort((a, b) => (name(a) === name(b) ? 0 : sign * compare(name(a), name(b))));
  }
  return { rows, firstChildren: undefined, count: rows.length };
}
