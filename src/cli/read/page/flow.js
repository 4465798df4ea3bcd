// Draws a shader's control flow, with its blocks in the listing's order, forward jumps on the right and loops on the left.

import { shape } from "./dom.js";

const BOX = { width: 176, height: 34, gap: 16, lane: 9 };

/**
 * Chooses how far out each edge runs, so that none lies on another and the shorter ones are inside.
 * @param {Edge[]} edges @param {number} blockCount
 */
function edgeLanes(edges, blockCount) {
  const taken = new Uint32Array(blockCount);
  const byLength = edges.toSorted((a, b) => Math.abs(a.to - a.from) - Math.abs(b.to - b.from));
  return byLength.map((edge) => {
    const passed = taken.subarray(Math.min(edge.from, edge.to), Math.max(edge.from, edge.to) + 1);
    const lane = passed.reduce((most, one) => Math.max(most, one)) + 1;
    passed.fill(lane);
    return { edge, lane };
  });
}

/** @param {Listing} listing @param {number} peak @param {(block: number) => void} onPick */
export function flowChart({ blocks, edges, vgprs }, peak, onPick) {
  const jumps = edges.filter(({ from, to, back }) => back || to !== from + 1);
  const sides = [true, false].map((back) => edgeLanes(jumps.filter((edge) => edge.back === back), blocks.length));
  const [left, right] = sides.map((side) => 16 + BOX.lane * side.reduce((most, { lane }) => Math.max(most, lane), 0));
  const top = (/** @type {number} */ block) => BOX.gap / 2 + block * (BOX.height + BOX.gap);
  const arrow = (/** @type {Edge} */ { back, taken }, /** @type {string} */ d) =>
    shape("path", { d, class: `edge ${back ? "back" : taken ? "taken" : "falls"}` });

  const steps = edges.filter(({ from, to, back }) => !back && to === from + 1).map((edge) =>
    arrow(edge, `M${left + BOX.width / 2} ${top(edge.from) + BOX.height}V${top(edge.to)}m-4 -5l4 5l4 -5`));
  const arcs = sides.flat().map(({ edge, lane }) => {
    const [x, out] = edge.back ? [left, -1] : [left + BOX.width, 1];
    const route = `M${x} ${top(edge.from) + BOX.height - 8}h${out * (5 + lane * BOX.lane)}V${top(edge.to) + 8}H${x}`;
    return arrow(edge, `${route}m${out * 5} -4l${-out * 5} 4l${out * 5} 4`);
  });
  const boxes = blocks.map(({ labels, begin, end }, block) => {
    const live = vgprs.slice(begin, end).reduce((most, count) => Math.max(most, count), 0);
    const box = shape("g", { class: "block", tabindex: 0, role: "button", transform: `translate(${left} ${top(block)})` },
      shape("rect", { width: BOX.width, height: BOX.height, rx: 4 }),
      shape("rect", { class: "load", x: 1, y: BOX.height - 4, width: ((BOX.width - 2) * live) / Math.max(peak, 1), height: 3 }),
      shape("text", { x: 8, y: 13 }, labels[0]),
      shape("text", { x: 8, y: 26, class: "faint" }, `${end - begin} instr.${vgprs.length ? `, ${live} live VGPRs` : ""}`));
    box.onclick = () => onPick(block);
    box.onkeydown = ({ key }) => {
      if (key === "Enter") onPick(block);
    };
    return box;
  });
  const chart = shape("svg", { width: left + BOX.width + right, height: top(blocks.length) });
  for (const part of [...steps, ...arcs, ...boxes]) chart.append(part);
  return chart;
}
