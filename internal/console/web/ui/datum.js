// Keys and values. Null, empty, text that looks like either, and binary each have their own shape and word.
import { isDocument, layOut, tokensOf } from "../api/json.js";
import { h } from "./dom.js";
import { size } from "./format.js";

/** @typedef {import("../api/record.js").Datum} Datum */

const CELL_CHARACTERS = 240;
/** Longer text is shown plain, since colouring it takes an element for each token. */
const COLOURED_CHARACTERS = 100_000;
const DUMPED_BYTES = 4096;
const CONTROLS = /\p{Cc}/gu;
const CONTROLS_BUT_LAYOUT = /[^\P{Cc}\n\t]/gu;

/** @param {string} kind @param {string} label */
const chip = (kind, label) => h("span", { class: `chip ${kind}` }, label);

/** One line, for a table. @param {Datum} datum @param {string} [nullLabel] */
export function datumCell(datum, nullLabel = "null", characters = CELL_CHARACTERS) {
  if (datum === null) return h("span", { class: "datum", "data-kind": "null" }, chip("null", nullLabel));
  if (datum.text === "") return h("span", { class: "datum", "data-kind": "empty" }, chip("empty", "empty"));
  const start = datum.text.slice(0, characters);
  if (datum.form === "base64") {
    const label = chip("binary", datum.error ? "undecoded" : "binary");
    return h("span", { class: "datum", "data-kind": "binary" }, label, hex(atob(start)));
  }
  const mistakable = /^\s*(null|empty|tombstone)?\s*$/i.test(start);
  return h(
    "span",
    { class: "datum", "data-kind": "text" },
    /^[{[]/.test(start) ? coloured(start) : visible(mistakable ? `“${start}”` : start),
    mistakable && chip("text", datum.form),
    start.length < datum.text.length && "…",
  );
}

/** A record's value, whose null is a tombstone. @param {Datum} value */
export const valueCell = (value) => datumCell(value, "null · tombstone");

/** All of a key or a value, with JSON laid out. @param {Datum} datum @param {typeof datumCell} cell */
export function datumBlock(datum, cell = datumCell) {
  if (datum?.form === "base64" && datum.text)
    return h("pre", { class: "block", tabindex: 0 }, hexDump(atob(datum.text)));
  if (!datum || /^\s*(null)?\s*$/i.test(datum.text)) return h("div", { class: "block" }, cell(datum));
  const content = isDocument(datum.text)
    ? coloured(layOut(datum.text).join(""), CONTROLS_BUT_LAYOUT)
    : visible(datum.text, CONTROLS_BUT_LAYOUT);
  return h("pre", { class: "block", tabindex: 0 }, content);
}

/** Says what kind of data it is, and how much. @param {Datum} datum */
export function describe(datum) {
  if (datum === null) return "";
  if (datum.form === "schema") return `JSON, by schema ${datum.schemaId ?? ""}`;
  if (datum.form === "base64") return `binary, ${size(atob(datum.text).length)}`;
  return `${isDocument(datum.text) ? "JSON" : "text"}, ${size(new Blob([datum.text]).size)}`;
}

/** Swaps control characters for their pictures, such as ␊. @param {string} text */
function visible(text, controls = CONTROLS) {
  return text.replace(controls, (c) => (c < " " ? String.fromCharCode(0x2400 + c.charCodeAt(0)) : "␦"));
}

/** Colours JSON, or the start of it, and keeps every character. @param {string} json */
function coloured(json, controls = CONTROLS) {
  const text = visible(json, controls);
  if (text.length > COLOURED_CHARACTERS) return text;
  const pieces = new DocumentFragment();
  let end = 0;
  tokensOf(text).forEach((token, i, tokens) => {
    if ("{}[],:".includes(token)) return;
    const start = text.indexOf(token, end);
    const kind = tokens[i + 1] === ":" ? "name" : token.startsWith('"') ? "string" : "literal";
    pieces.append(text.slice(end, start), h("span", { class: `json-${kind}` }, token));
    end = start + token.length;
  });
  pieces.append(text.slice(end));
  return pieces;
}

/** @param {string} bytes One in each character, as atob gives them. */
const hex = (bytes) => Array.from(bytes, (byte) => byte.charCodeAt(0).toString(16).padStart(2, "0")).join(" ");

/** @param {string} bytes */
function hexDump(bytes) {
  const rows = bytes.slice(0, DUMPED_BYTES).match(/.{1,8}/gs) ?? [];
  const lines = rows.map(
    (row, i) => `${(8 * i).toString(16).padStart(4, "0")}  ${hex(row).padEnd(23)}  ${row.replace(/[^ -~]/g, "·")}`,
  );
  return lines.join("\n") + (bytes.length > DUMPED_BYTES ? `\n… and ${size(bytes.length - DUMPED_BYTES)} more` : "");
}
