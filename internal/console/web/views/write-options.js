// The produce tab's options. They start as the topic's own settings, and a request carries each that differs.
import { fieldsFrom, moreOptions } from "../ui/form.js";
import { columnField } from "./draft-form.js";
import { SAVED_SUFFIX } from "./export.js";

/** @typedef {import("./draft-form.js").Options} Options @typedef {import("../api/topics.js").Topic} Topic */

const FORMATS = {
  lines: { label: "Lines", type: "text/plain", example: 'ada|{"plan":"pro"}\nbob|NULL' },
  csv: { label: "CSV", type: "text/csv", example: "id,plan\nada,pro" },
  json: {
    label: "JSON",
    type: "application/json",
    example: '[\n  {"key": "ada", "value": {"plan": "pro"}},\n  {"key": "bob", "value": null}\n]',
  },
  ndjson: {
    label: "NDJSON",
    type: "application/x-ndjson",
    example: '{"key": "ada", "value": {"plan": "pro"}}\n{"key": "bob", "value": null}',
  },
  raw: { label: "One value", type: "application/octet-stream", example: "All of this text is one record's value." },
};
/** By the topic's envelope. @type {Options} */
const FIRST_FORMATS = { false: "json", raw: "raw" };
const FIRST_VISIT = { "parse.key": "true", "key.separator": "|", "null.marker": "NULL" };
const PARTITIONERS = { "": "murmur2 (Java)", crc32: "crc32 (librdkafka)", fnv1a: "fnv1a (Sarama)" };

/** What turns a topic's setting off. No text may hold a NUL, so that marker matches nothing. @type {Options} */
const OFF = {
  "parse.key": "false",
  "parse.headers": "false",
  "ignore.error": "false",
  "keep.empty.lines": "false",
  "key.separator": "\\t",
  "headers.delimiter": "\\t",
  "headers.separator": ",",
  "headers.key.separator": ":",
  "null.marker": "\0",
  envelope: "true",
  charset: "utf-8",
  partitioner: "murmur2",
};

/** @param {Topic} topic @returns {import("./draft-form.js").Kind} */
export function recordsKind(topic) {
  const defaults = defaultsOf(topic);
  const hasLayout = ["parse.headers", ...Object.keys(FIRST_VISIT)].some((name) => name in topic.settings);
  const format = hasLayout ? "lines" : (FIRST_FORMATS[defaults.envelope] ?? (defaults["key.column"] ? "csv" : "lines"));
  return {
    label: "Records",
    formats: FORMATS,
    defaults,
    first: { ...(!hasLayout && FIRST_VISIT), format },
    fields: (options, columns) => fieldsOf(topic, options, columns),
    query: (options) => queryOfChanges(options, defaults),
    optionsForFile: ({ name }) => {
      if (name.endsWith(SAVED_SUFFIX)) return { format: "ndjson", envelope: "", charset: "" };
      if (/\.tsv$/i.test(name)) return { format: "lines", "key.separator": "" };
      return formatByName(name);
    },
  };
}

/** @param {string} name @returns {Options} */
export function formatByName(name) {
  const extension = name.toLowerCase().match(/\.(csv|json|ndjson|jsonl)$/)?.[1];
  return extension ? { format: extension === "jsonl" ? "ndjson" : extension } : {};
}

/** A topic's settings as the values of fields. @param {Topic} topic @returns {Options} */
export function defaultsOf({ settings }) {
  const entries = Object.entries(settings).map(([name, given]) => {
    const isSwitch = OFF[name] === "true" || OFF[name] === "false";
    const value = isSwitch ? given.toLowerCase() : name === "null.marker" ? given : given.replaceAll("\t", "\\t");
    return [name, value === OFF[name] ? "" : value];
  });
  return Object.fromEntries(settings["null.marker"] === "" ? [...entries, ["empty.marker", "true"]] : entries);
}

/** The parameters for the options that differ from the topic's. @param {Options} options @param {Options} defaults */
export function queryOfChanges(options, defaults) {
  const { format, "empty.marker": emptyIsNull, "cell.marker": cellMarker, "empty.cell": emptyCell, ...rest } = options;
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(rest)) {
    if (value !== (defaults[name] ?? "") && (value || OFF[name])) query.set(name, value || OFF[name]);
  }
  // The gateway takes a separator with no word on its part of the line for a slip.
  for (const part of ["key", "headers"]) {
    const hasSeparator = [...query.keys()].some((name) => name.startsWith(`${part}.`));
    if (format === "lines" && hasSeparator && !rest[`parse.${part}`]) query.set(`parse.${part}`, "false");
  }
  // The topic's envelope may be one that would take any body whole.
  if (format === "raw") query.set("envelope", "raw");
  else if (!rest.envelope && defaults.envelope) query.set("envelope", "true");
  if (emptyIsNull || emptyCell) query.set("null.marker", "");
  else if (cellMarker)
    query.set("null.marker", cellMarker); // a topic's own is for lines
  else if (format === "lines" && defaults["empty.marker"])
    query.set("null.marker", rest["null.marker"] || OFF["null.marker"]);
  return query;
}

/** @param {Topic} topic @param {Options} options @param {string[]} columns @returns {[HTMLElement[], HTMLElement]} */
function fieldsOf(topic, options, columns) {
  const { text, choice, check } = fieldsFrom(new URLSearchParams(options));
  const { settings } = topic;
  /** A request cannot unset these, so blank means the topic's. @param {string} label @param {string} name @param {string} hint */
  const textOr = (label, name, hint) => text(label, name, settings[name] ?? hint);
  /** @param {string} label @param {string} name @param {string} none */
  const column = (label, name, none) => columnField(label, name, settings[name] ? undefined : none, options, columns);
  /** @type {Record<string, () => HTMLElement[][]>} */
  const byFormat = {
    lines: () => [
      [
        text("Key separator", "key.separator", "tab", "short code"),
        text("Null marker", "null.marker", "none", "short code"),
        check("Keys", "parse.key"),
        check("Headers", "parse.headers"),
      ],
      [
        text("After the headers", "headers.delimiter", "tab"),
        text("Between headers", "headers.separator", ","),
        text("After a header's key", "headers.key.separator", ":"),
        check("Empty text is null", "empty.marker"),
        check("Allow missing separators", "ignore.error"),
        check("Keep empty lines", "keep.empty.lines"),
      ],
    ],
    csv: () => [
      [
        column("Key column", "key.column", "none: null keys"),
        column("Value column", "value.column", "the row, as JSON"),
      ],
      [
        textOr("Cell separator", "csv.separator", "from the header"),
        text("Null marker", "cell.marker", "none", "code"),
        check("Empty cells are null", "empty.cell"),
      ],
    ],
    raw: () => [[textOr("Key", "key", "none")], []],
    json: () => [[check("Plain values", "envelope", "false"), textOr("Key from", "key.field", "/user/id")], []],
  };
  const [shown, folded] = (byFormat[options.format] ?? byFormat.json)();
  const common = [
    textOr("Partition", "partition", "by key; 0, auto or all"),
    choice("Partitioner", "partitioner", PARTITIONERS),
    text("A file's charset", "charset", "utf-8"),
  ];
  const schemas = /** @type {const} */ (["key", "value"])
    .filter((part) => topic[`${part}_format`] !== "schema")
    .map((part) => check(`Schema for ${part}s`, `${part}.format`, "schema"));
  return [shown, moreOptions(...common, ...folded, check("All or nothing", "atomic"), ...schemas)];
}
