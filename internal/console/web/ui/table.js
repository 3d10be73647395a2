// A plain table, for short lists.
import { h } from "./dom.js";

/** @typedef {import("./dom.js").Child} Child */

/** @param {string} label @param {string[]} titles @param {HTMLElement} body A tbody. */
export function table(label, titles, body) {
  const head = h("tr", {}, ...titles.map((title) => h("th", { scope: "col" }, title)));
  return h(
    "section",
    { class: "card list", tabindex: 0, "aria-label": label },
    h("table", {}, h("thead", {}, head), body),
  );
}

/** @param {Child} name @param {Child[]} cells */
export const row = (name, ...cells) =>
  h("tr", {}, h("th", { scope: "row" }, name), ...cells.map((cell) => h("td", {}, cell)));
