// Everything about one record.
import { datumBlock, datumCell, describe, valueCell } from "./datum.js";
import { copyButton, openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { facts, notice } from "./notice.js";

/** @typedef {import("../api/record.js").KafkaRecord} KafkaRecord @typedef {import("../api/record.js").Datum} Datum */

/** @param {KafkaRecord} record @param {HTMLElement[]} actions */
export function showRecord(record, ...actions) {
  const place = {
    Partition: String(record.partition ?? "any"),
    Offset: record.offset !== "null" && record.offset,
    Timestamp: record.timestamp !== "null" && record.timestamp,
  };
  return openDialog(
    record.value === null ? "Tombstone" : "Record",
    "drawer",
    h("div", { class: "row" }, ...actions, copyButton("Copy as JSON", record.json)),
    facts(place),
    part("Key", record.key, datumCell),
    part("Value", record.value, valueCell),
    h("section", {}, h("h3", {}, "Headers"), headersTable(record)),
  );
}

/** @param {string} title @param {Datum} datum @param {typeof datumCell} cell */
export function part(title, datum, cell) {
  return h(
    "section",
    {},
    h("h3", {}, title, " ", h("small", {}, describe(datum))),
    datum?.error && notice("info", datum.error),
    datumBlock(datum, cell),
  );
}

/** @param {KafkaRecord} record */
function headersTable({ headers }) {
  if (headers.length === 0) return h("p", { class: "muted" }, "None");
  /** @param {Datum} datum */
  const whole = (datum) => datumCell(datum, "null", Infinity);
  const rows = headers.map(({ key, value }) =>
    h("tr", {}, h("th", { scope: "row" }, whole(key)), h("td", {}, whole(value))),
  );
  return h("table", { class: "headers" }, h("tbody", {}, ...rows));
}
