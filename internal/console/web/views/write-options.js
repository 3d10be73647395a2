// The produce tab's form.
import { h } from "../ui/dom.js";
import { field, fieldsFrom, moreOptions, queryOf, schemaFields, select } from "../ui/form.js";

/** @type {Record<string, {type: string, example: string}>} */
const FORMATS = {
  lines: { type: "text/plain", example: 'ada|{"plan":"pro"}\nbob|NULL' },
  json: {
    type: "application/json",
    example: '[\n  {"key": "ada", "value": {"plan": "pro"}},\n  {"key": "bob", "value": null}\n]',
  },
  ndjson: {
    type: "application/x-ndjson",
    example: '{"key": "ada", "value": {"plan": "pro"}}\n{"key": "bob", "value": null}',
  },
};
const FIRST_VISIT = new URLSearchParams({ "parse.key": "true", "key.separator": "|", "null.marker": "NULL" });
const PARTITIONERS = {
  "": "the topic's default",
  murmur2: "murmur2 (Java)",
  crc32: "crc32 (librdkafka)",
  fnv1a: "fnv1a (Sarama)",
};

export class WriteOptions {
  /** @param {import("../api/topics.js").Topic} topic @param {URLSearchParams} given */
  constructor(topic, given) {
    const params = given.size > 0 ? given : FIRST_VISIT;
    const { text, choice, check } = fieldsFrom(params);
    this.format = select({ lines: "Lines", json: "JSON", ndjson: "NDJSON" }, params.get("format"), "format");
    const lines = [
      text("Key separator", "key.separator", "tab", "short code"),
      text("Null marker", "null.marker", "none", "short code"),
    ];
    const json = [check("Plain values", "envelope", "false"), text("Key from", "key.field", "/user/id", "code")];
    this.form = h(
      "form",
      { class: "options", onsubmit: (event) => event.preventDefault() },
      h(
        "div",
        { class: "fields" },
        field("Format", this.format, "short"),
        only("lines", ...lines, check("Keys", "parse.key"), check("Headers", "parse.headers")),
        only("json", ...json),
      ),
      moreOptions(
        text("Partition", "partition", "by key; 0, auto or all"),
        choice("Partitioner", "partitioner", PARTITIONERS),
        text("A file's charset", "charset", "utf-8"),
        only(
          "lines",
          text("After the headers", "headers.delimiter", "tab"),
          text("Between headers", "headers.separator", ","),
          text("After a header's key", "headers.key.separator", ":"),
          check("Empty text is null", "empty.marker"),
          check("Allow missing separators", "ignore.error"),
          check("Keep empty lines", "keep.empty.lines"),
        ),
        check("All or nothing", "atomic"),
        ...schemaFields(topic, params),
      ),
    );
    this.form.addEventListener("input", () => this.#arrange());
    this.#arrange();
  }

  get type() {
    return FORMATS[this.format.value].type;
  }

  get example() {
    return FORMATS[this.format.value].example;
  }

  /** @param {string | File} body */
  queryFor(body) {
    const query = queryOf(this.form);
    if (query.has("empty.marker")) query.set("null.marker", ""); // a blank field means no marker
    if (typeof body === "string") query.delete("charset");
    query.delete("empty.marker");
    query.delete("format");
    return query;
  }

  /** Takes the format from a file's name, where that tells. @param {File} file */
  suit({ name }) {
    if (/\.json$/i.test(name)) this.format.value = "json";
    if (/\.(ndjson|jsonl)$/i.test(name)) this.format.value = "ndjson";
    if (/\.tsv$/i.test(name)) {
      this.format.value = "lines";
      this.form["key.separator"].value = "";
    }
    this.#arrange();
  }

  /** A disabled fieldset is hidden, and adds nothing to the query. */
  #arrange() {
    for (const group of this.form.querySelectorAll("fieldset")) {
      group.disabled = (group.name === "lines") !== (this.format.value === "lines");
    }
  }
}

/** @param {"lines" | "json"} name @param {HTMLElement[]} fields */
const only = (name, ...fields) => h("fieldset", { name }, ...fields);
