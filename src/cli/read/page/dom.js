// Creates elements. The program's names only ever become text nodes and attribute values.

/** @typedef {Node | string | undefined | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Record<string, string | undefined>} attributes @param {Child[]} children
 */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) made.setAttribute(name, value);
  }
  made.append(...children.filter((child) => child !== undefined && child !== false));
  return made;
}

/** @param {keyof SVGElementTagNameMap} tag @param {Record<string, string | number>} attributes @param {(Node | string)[]} children */
export function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/** @param {string} id */
export function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

/** @param {string} colour */
export const swatch = (colour) => element("i", { class: "swatch", style: `background: ${colour}` });

/** Returns the attributes of a cell whose background is a bar of this length. @param {number} fraction */
export const meter = (fraction) => ({ class: "meter", style: `--fill: ${Math.min(fraction, 1) * 100}%` });

/** Creates a description list, without the terms that have no value. @param {[string, Child][]} pairs */
export function facts(pairs) {
  const known = pairs.filter(([, value]) => value);
  const list = element("dl", { class: "facts" });
  for (const [term, value] of known) list.append(element("dt", {}, term), element("dd", {}, value));
  return list;
}

/** @param {MouseEvent} event @param {string} title @param {string} text */
export function showTooltip({ clientX, clientY }, title, text) {
  const tooltip = byId("tooltip");
  tooltip.replaceChildren(element("b", {}, title), element("div", { class: "faint" }, text));
  Object.assign(tooltip.style, { left: "0", top: `${clientY + 16}px` });
  tooltip.hidden = false;
  tooltip.style.left = `${Math.max(0, Math.min(clientX + 12, innerWidth - tooltip.offsetWidth - 8))}px`;
}

export function hideTooltip() {
  byId("tooltip").hidden = true;
}

/**
 * Makes `draw` paint a canvas in CSS pixels, whenever its size changes or the returned function is called.
 * @param {HTMLElement} canvas
 * @param {(ctx: CanvasRenderingContext2D, width: number, height: number) => void} draw
 */
export function painter(canvas, draw) {
  const ctx = canvas instanceof HTMLCanvasElement && canvas.getContext("2d");
  if (!ctx) throw new Error(`#${canvas.id} can't be drawn on`);
  let isDue = false;
  const paint = () => {
    isDue = false;
    const { clientWidth: width, clientHeight: height } = canvas;
    const scale = devicePixelRatio;
    Object.assign(canvas, { width: Math.round(width * scale), height: Math.round(height * scale) });
    ctx.scale(scale, scale);
    ctx.font = "11px system-ui, sans-serif";
    ctx.textBaseline = "middle";
    draw(ctx, width, height);
  };
  const repaint = () => {
    if (!isDue) requestAnimationFrame(paint);
    isDue = true;
  };
  new ResizeObserver(repaint).observe(canvas);
  canvas.addEventListener("pointerleave", hideTooltip);
  return repaint;
}

/** @param {HTMLElement} target @param {Record<string, (() => void) | undefined>} actions The keys are in lower case. */
export function onKeys(target, actions) {
  target.addEventListener("keydown", (event) => {
    // AltGr, which some layouts need for brackets, can look like Ctrl and Alt.
    const isShortcut = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
    const isTyping = event.target instanceof HTMLInputElement && event.target !== target;
    // The focus may be outside an open dialog, after its content has been replaced.
    const isBehindDialog = document.querySelector("dialog[open]") !== null;
    const action = actions[event.key.toLowerCase()];
    if (!action || isShortcut || isTyping || isBehindDialog || event.defaultPrevented) return;
    event.preventDefault();
    action();
  });
}
