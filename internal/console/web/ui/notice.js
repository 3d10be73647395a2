// Messages: problems, outcomes and empty states.
import { Problem } from "../api/client.js";
import { button, h } from "./dom.js";

/** @typedef {import("./dom.js").Child} Child */

/** @param {"info" | "success" | "problem"} tone @param {Child[]} children */
export const notice = (tone, ...children) =>
  h("div", { class: `notice ${tone}`, role: tone === "problem" ? "alert" : "status" }, ...children);

/**
 * Shows an error in the gateway's own words.
 * @param {unknown} error @param {Record<string, () => unknown>} [actions] @param {Child[]} more
 */
export function problemNotice(error, actions = {}, ...more) {
  const known = error instanceof Problem;
  return notice(
    "problem",
    h(
      "div",
      {},
      h("p", {}, known && h("code", {}, error.code), error instanceof Error ? error.message : String(error)),
      ...more,
    ),
    ...Object.entries(actions).map(([label, act]) => button(label, act)),
  );
}

/** @param {string} title @param {Child[]} children */
export const emptyState = (title, ...children) =>
  h("div", { class: "empty-state" }, h("h2", {}, title), h("p", {}, ...children));

/** A connection's state, as a dot and a word. */
export function statusLight() {
  const node = h("span", { class: "status", role: "status" });
  /** @param {string} state @param {string} [reason] */
  const set = (state, reason = "") => {
    node.dataset.state = state;
    node.title = reason;
    if (node.textContent !== state) node.textContent = state;
  };
  return { node, set };
}

/** @param {Record<string, Child>} entries @param {string} [style] */
export const facts = (entries, style = "facts") =>
  h(
    "dl",
    { class: style },
    ...Object.entries(entries).map(([term, fact]) => fact && h("div", {}, h("dt", {}, term), h("dd", {}, fact))),
  );
