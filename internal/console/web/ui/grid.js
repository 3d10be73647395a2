// A table of records of any length. Only the rows in sight exist as elements.
import { datumCell, valueCell } from "./datum.js";
import { fill, h } from "./dom.js";
import { time } from "./format.js";

/**
 * @typedef {import("../api/record.js").KafkaRecord} KafkaRecord
 * @typedef {{length: number, at(index: number): KafkaRecord | undefined}} Rows
 */

const ROW_PIXELS = 36;
const SPARE_ROWS = 6;

/** @satisfies {Record<string, [string, (record: KafkaRecord) => import("./dom.js").Child]>} */
const COLUMNS = {
  time: ["Time (UTC)", (record) => time(record.timestamp)],
  partition: ["Partition", (record) => String(record.partition ?? "any")],
  offset: ["Offset", (record) => record.offset],
  key: ["Key", (record) => datumCell(record.key)],
  value: ["Value", (record) => valueCell(record.value)],
  headers: ["Headers", (record) => record.headers.length > 0 && String(record.headers.length)],
};

export class RecordGrid {
  /** @type {Rows} */
  #rows = [];
  /** The rows' elements are kept while in sight, so that the focus and a selection outlast an update. */
  #shown = /** @type {Map<KafkaRecord, HTMLElement>} */ (new Map());
  #body = h("div", { role: "rowgroup", class: "grid-body" });
  #empty = h("div");
  #columns;
  #open;
  #table;

  /** @param {string} label @param {(keyof typeof COLUMNS)[]} columns @param {(record: KafkaRecord) => void} open */
  constructor(label, columns, open) {
    this.#columns = columns;
    this.#open = open;
    const titles = columns.map((name) => h("div", { role: "columnheader", class: name }, COLUMNS[name][0]));
    const head = h("div", { role: "row", class: "grid-head", "aria-rowindex": 1 }, ...titles);
    this.#table = h("div", { role: "table", "aria-label": label }, head, this.#body);
    this.node = h("div", { class: "grid card", onscroll: () => this.#draw() }, this.#table, this.#empty);
    this.node.style.setProperty("--row", `${ROW_PIXELS}px`);
    this.#body.addEventListener("keydown", (event) => this.#step(event));
    new ResizeObserver(() => this.#draw()).observe(this.node);
  }

  /**
   * @param {Rows} rows @param {import("./dom.js").Child} whenEmpty
   * @param {number} [addedOnTop] So that a reader who has scrolled down keeps their place.
   */
  show(rows, whenEmpty, addedOnTop = 0) {
    this.#rows = rows;
    this.#table.ariaRowCount = String(rows.length + 1);
    this.#body.style.height = `${rows.length * ROW_PIXELS}px`;
    fill(this.#empty, rows.length === 0 && whenEmpty);
    if (addedOnTop && this.node.scrollTop > 0) this.node.scrollTop += addedOnTop * ROW_PIXELS;
    this.#draw();
  }

  #draw() {
    const top = Math.floor(this.node.scrollTop / ROW_PIXELS);
    const end = Math.min(this.#rows.length, top + Math.ceil(this.node.clientHeight / ROW_PIXELS) + SPARE_ROWS);
    const wanted = new Map();
    for (let i = Math.max(0, top - SPARE_ROWS); i < end; i++) {
      const record = this.#rows.at(i);
      if (!record) continue;
      const row = this.#shown.get(record) ?? this.#row(record);
      row.style.top = `${i * ROW_PIXELS}px`;
      row.ariaRowIndex = String(i + 2);
      wanted.set(record, row);
    }
    for (const [record, row] of this.#shown) if (!wanted.has(record)) row.remove();
    let next = this.#body.firstElementChild;
    for (const row of wanted.values()) {
      if (row === next) next = row.nextElementSibling;
      else this.#body.insertBefore(row, next);
    }
    this.#shown = wanted;
  }

  /** The key is a button, which is how a keyboard opens the row. @param {KafkaRecord} record */
  #row(record) {
    const cells = this.#columns.map((name) => {
      const content = COLUMNS[name][1](record);
      return h(
        "div",
        { role: "cell", class: name },
        name === "key" ? h("button", { type: "button" }, content) : content,
      );
    });
    const style = record.value === null ? "tombstone" : undefined;
    return h("div", { role: "row", class: style, onclick: () => this.#open(record) }, ...cells);
  }

  /** @param {KeyboardEvent} event */
  #step(event) {
    const row = this.#body.querySelector(":scope > :focus-within");
    const next = { ArrowDown: row?.nextElementSibling, ArrowUp: row?.previousElementSibling }[event.key];
    if (!next) return;
    event.preventDefault();
    next.querySelector("button")?.focus({ preventScroll: true });
    next.scrollIntoView({ block: "nearest" });
    this.#draw();
  }
}
