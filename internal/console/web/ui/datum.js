// Keys and values. Null, empty, text that looks like either, and binary each have their own shape and word.
import { isDocument, layOut, tokensOf } from "../api/json.js";
import { bytesOf, textOf } from "../api/record.js";
import { h } from "./dom.js";
import { size } from "./format.js";

/**
 * @typedef {import("../api/record.js").Datum} Datum @typedef {import("../api/record.js").Bytes} Bytes
 * @typedef {{nullLabel?: string, as?: string | null, characters?: number}} Look `as` is one of VIEWS.
 */

export const VIEWS = { "": "Automatic", text: "Text", json: "JSON", hex: "Hex", integer: "Integer" };
/** A record's null value. */
export const TOMBSTONE = "null · tombstone";

const CELL_CHARACTERS = 240;
/** Longer text is shown plain, since colouring it takes an element for each token. */
const COLOURED_CHARACTERS = 100_000;
const DUMPED_BYTES = 4096;
/** Controls, and characters that look like a space or like nothing. */
const UNSEEN = /(?! )[\p{Cc}\p{Cf}\p{Z}\p{DI}]/gu;
const UNSEEN_BUT_LAYOUT = /(?![ \n\t])[\p{Cc}\p{Cf}\p{Z}\p{DI}]/gu;

/** @param {string} kind @param {string} label */
const chip = (kind, label) => h("span", { class: `chip ${kind}` }, label);

/** @param {string} kind @param {import("./dom.js").Child[]} content */
const cell = (kind, ...content) => h("span", { class: "datum", "data-kind": kind }, ...content);

/** The gateway sends no bytes of what a schema has decoded. @param {Bytes} datum @param {Look["as"]} as */
const viewOf = ({ form }, as) => (form === "schema" && as !== "text" ? "json" : as || (form === "base64" ? "hex" : ""));

/** One line, for a table. @param {Datum} datum @param {Look} look */
export function datumCell(datum, { nullLabel = "null", as, characters = CELL_CHARACTERS } = {}) {
  if (datum === null) return cell("null", chip("null", nullLabel));
  if (datum.text === "") return cell("empty", chip("empty", "empty"));
  const [view, start] = [viewOf(datum, as), { ...datum, text: datum.text.slice(0, characters) }];
  const rest = start.text.length < datum.text.length && "…";
  if (view === "integer") {
    const integer = integerOf(bytesOf(start));
    return cell("integer", integer ?? chip("empty", "not 1, 2, 4 or 8 bytes"));
  }
  if (view === "hex") {
    const label = chip("binary", datum.error ? "undecoded" : as ? "hex" : "binary");
    return cell("binary", label, hex(bytesOf(start)), rest);
  }
  const text = textOf(start);
  const mistakable = /^(null|empty|tombstone)$/i.test(text);
  const quoted = mistakable || /^ |^\s+$/.test(text) || (!rest && text.endsWith(" "));
  const content = quoted
    ? visible(`“${text}”`)
    : view !== "text" && /^[{[]/.test(text)
      ? coloured(text)
      : visible(text);
  return cell("text", content, quoted && chip("text", datum.form === "schema" ? "schema" : "text"), rest);
}

/** All of a key or a value. @param {Datum} datum @param {Look} look */
export function datumBlock(datum, look = {}) {
  /** @param {import("./dom.js").Child[]} content */
  const block = (...content) => h("pre", { class: "block", tabindex: 0 }, ...content);
  if (!datum?.text) return block(datumCell(datum, look));
  const view = viewOf(datum, look.as);
  if (datum.form === "schema" && (look.as === "hex" || look.as === "integer")) {
    return block("A schema decoded this. For its bytes, read it as base64 under More options.");
  }
  if (view === "hex") return block(hexDump(bytesOf(datum)));
  const text = textOf(datum);
  if (view !== "text" && view !== "integer" && isDocument(text)) {
    return block(coloured(layOut(text).join(""), UNSEEN_BUT_LAYOUT));
  }
  if (view === "integer" || /^\s*(null)?\s*$|^ | $/i.test(text)) {
    return block(datumCell(datum, { ...look, characters: Infinity }));
  }
  return block(visible(text, UNSEEN_BUT_LAYOUT));
}

/** Says what kind of data it is, and how much. @param {Datum} datum */
export function describe(datum) {
  if (datum === null) return "";
  if (datum.form === "schema") return `JSON, by ${datum.schemaId ? `schema ${datum.schemaId}` : "its schema"}`;
  const kind = datum.form === "base64" ? "binary" : isDocument(datum.text) ? "JSON" : "text";
  return `${kind}, ${size(bytesOf(datum).length)}`;
}

/** Signed and big-endian, as Kafka's serializers write one. @param {Uint8Array} bytes */
function integerOf(bytes) {
  if (![1, 2, 4, 8].includes(bytes.length)) return undefined;
  return String(BigInt.asIntN(8 * bytes.length, BigInt(`0x${hex(bytes, "")}`)));
}

/** Swaps unseen characters for their pictures, such as ␊, or their numbers. @param {string} text */
function visible(text, unseen = UNSEEN) {
  return text.replace(unseen, (character) => {
    const code = character.codePointAt(0) ?? 0;
    return code < 32 ? String.fromCharCode(0x2400 + code) : `‹U+${code.toString(16).toUpperCase().padStart(4, "0")}›`;
  });
}

/** Colours JSON, or the start of it, and keeps every character. @param {string} json */
function coloured(json, unseen = UNSEEN) {
  const text = visible(json, unseen);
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

/** @param {Uint8Array} bytes */
const hex = (bytes, between = " ") => Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join(between);

/** @param {Uint8Array} bytes */
function hexDump(bytes) {
  const lines = [];
  for (let at = 0; at < Math.min(bytes.length, DUMPED_BYTES); at += 8) {
    const row = bytes.subarray(at, at + 8);
    const text = String.fromCharCode(...row).replace(/[^ -~]/g, "·");
    lines.push(`${at.toString(16).padStart(4, "0")}  ${hex(row).padEnd(23)}  ${text}`);
  }
  return lines.join("\n") + (bytes.length > DUMPED_BYTES ? `\n… and ${size(bytes.length - DUMPED_BYTES)} more` : "");
}
