// Builds elements. Strings only ever become text nodes, so a record can never become markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} [attributes]
 *   A function is a listener: `{onclick() {}}`.
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice("on".length), value);
    else if (value !== false && value !== undefined) node.setAttribute(name, value === true ? "" : String(value));
  }
  fill(node, ...children);
  return node;
}

/** Replaces a node's children, leaving out the absent ones. @param {Element} node @param {Child[]} children */
export function fill(node, ...children) {
  node.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
}

/** An element that the page is known to have. @param {string} selector */
export const element = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

/** @param {string} label @param {(event: Event) => unknown} onclick @param {string} [style] */
export const button = (label, onclick, style = "") =>
  h("button", { type: "button", class: `button ${style}`, onclick }, label);

/** Has the browser save a file. @param {string} name @param {Blob} content */
export function download(name, content) {
  const href = URL.createObjectURL(content);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Like `fill`, but leaves alone what already says the same, and so its focus. @param {Element} node @param {Child[]} children */
export function refill(node, ...children) {
  const fresh = h("div", {}, ...children);
  if (fresh.textContent !== node.textContent) fill(node, ...fresh.childNodes);
}

/** Returns a function that has `draw` run soon, once, however often it is called. @param {() => void} draw */
export function throttled(draw, milliseconds = 100) {
  let due = false;
  return () => {
    if (due) return;
    due = true;
    setTimeout(() => {
      due = false;
      draw();
    }, milliseconds);
  };
}

/**
 * Returns a function that aborts the last signal it gave and gives a new one, for work that replaces earlier work.
 * @param {AbortSignal} parent Aborts them all.
 */
export function signalSeries(parent) {
  let current = new AbortController();
  return () => {
    current.abort();
    current = new AbortController();
    return AbortSignal.any([parent, current.signal]);
  };
}
