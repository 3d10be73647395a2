// A text area with line numbers, in which one line can be marked as bad.
import { h } from "./dom.js";

const LINE_PIXELS = 22;
const NUMBERED_LINES = 60;

/** @param {string} label */
export function lineEditor(label) {
  const text = h("textarea", { "aria-label": label, wrap: "off", spellcheck: "false", autocapitalize: "off" });
  const numbers = h("pre", { class: "numbers", "aria-hidden": "true" });
  const marker = h("div", { class: "bad-line", hidden: true });
  const node = h("div", { class: "editor" }, marker, numbers, text);
  let badLine = 0;

  function draw() {
    const first = Math.floor(text.scrollTop / LINE_PIXELS) + 1;
    const length = Math.min(NUMBERED_LINES, text.value.split("\n").length - first + 1);
    numbers.textContent = Array.from({ length }, (_, i) => (first + i === badLine ? "✕" : first + i)).join("\n");
    numbers.style.translate = `0 ${-(text.scrollTop % LINE_PIXELS)}px`;
    marker.style.translate = `0 ${(badLine - 1) * LINE_PIXELS - text.scrollTop}px`;
  }

  /** Marks a line, counted from 1, or none. */
  function mark(line = 0) {
    badLine = line;
    marker.hidden = !line;
    text.ariaInvalid = String(Boolean(line));
    draw();
  }

  node.style.setProperty("--line", `${LINE_PIXELS}px`);
  text.addEventListener("scroll", draw);
  text.addEventListener("input", draw);
  return { node, text, mark };
}
