// Builds elements. A string always becomes text, never markup.
import icons from "../../vendor/lucide/icons.js";
import { Phrase } from "./i18n.js";

const rewriters = new WeakMap();

/** h("button.primary", { onclick, "aria-label": t("Send") }, ...children) */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(children.shift())) set(element, name, value);
  }
  return fill(element, children);
}

/** Replaces the children. Lists are flattened; null, undefined, false and "" are left out. */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) element.append(toNode(child));
  }
  return element;
}

export function set(element, name, value) {
  if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
  else if (value === false || value == null) element.removeAttribute(name);
  else write(element, name, value, () => element.setAttribute(name, value === true ? "" : value));
}

export function icon(name) {
  const drawing = svg("svg", { "viewBox": "0 0 24 24", "class": "icon", "aria-hidden": "true" });
  drawing.append(...icons[name].map(([tag, attributes]) => svg(tag, attributes)));
  return drawing;
}

/** Calls `draw` at most once a frame, however fast a stream arrives. `.now()` draws at once. */
export function perFrame(draw) {
  let frame = 0;
  const schedule = () => (frame ||= requestAnimationFrame(schedule.now));
  schedule.now = () => {
    cancelAnimationFrame(frame);
    frame = 0;
    draw();
  };
  return schedule;
}

/** Safari ends the composition before its Enter arrives, and marks that only by key code 229. */
export const isComposing = (event) => event.isComposing || event.keyCode === 229;

export function onCommandEnter(element, action) {
  element.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || isComposing(event)) return;
    event.preventDefault();
    action();
  });
}

function svg(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function toNode(child) {
  if (child instanceof Node) return child;
  const text = new Text();
  write(text, "data", child, () => (text.data = String(child)));
  return text;
}

function write(node, slot, value, rewrite) {
  rewrite();
  if (value instanceof Phrase) rewriters.set(node, { ...rewriters.get(node), [slot]: rewrite });
  else delete rewriters.get(node)?.[slot];
}

export function rewritePhrases() {
  const walker = document.createTreeWalker(document.body);
  while (walker.nextNode()) {
    for (const rewrite of Object.values(rewriters.get(walker.currentNode) ?? {})) rewrite();
  }
}

addEventListener("pagelanguage", rewritePhrases);
