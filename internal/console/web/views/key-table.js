// A client's copy of a compacted topic, kept right by the records of a live snapshot.
import { identityOf } from "../api/record.js";

/** @typedef {import("../api/record.js").KafkaRecord} KafkaRecord */

const MOST_KEYS = 250_000;
const MOST_CHARACTERS = 128 << 20;

export class KeyTable {
  /** By identity. @type {Map<string, KafkaRecord>} */
  #records = new Map();
  /** The identities as last sorted; sorting them again with a few more is quick. @type {string[]} */
  #order = [];
  #added = /** @type {Set<string>} */ (new Set());
  #removed = false;
  #characters = 0;

  get size() {
    return this.#records.size;
  }

  /** A null value deletes its key, in its own partition only. @param {KafkaRecord} record */
  apply(record) {
    const identity = identityOf(record);
    const old = this.#records.get(identity);
    this.#characters -= old?.json.length ?? 0;
    if (record.value === null) {
      if (this.#records.delete(identity) && !this.#added.delete(identity)) this.#removed = true;
      return;
    }
    if (this.size - Number(Boolean(old)) >= MOST_KEYS || this.#characters > MOST_CHARACTERS) {
      throw new Error("the table is too large for a browser tab; narrow it by key prefix, filter or partitions");
    }
    if (!old) this.#added.add(identity);
    this.#records.set(identity, record);
    this.#characters += record.json.length;
  }

  /**
   * The rows whose key or value has some text, in the order of their keys.
   * @param {string} search @returns {import("../ui/grid.js").Rows}
   */
  rows(search) {
    const records = this.#records;
    if (this.#removed) this.#order = this.#order.filter((id) => records.has(id) && !this.#added.has(id));
    if (this.#added.size > 0) this.#order = this.#order.concat([...this.#added]).sort((a, b) => (a < b ? -1 : 1));
    this.#added.clear();
    this.#removed = false;
    const pattern = new RegExp(search.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i");
    /** @param {KafkaRecord} [record] */
    const matches = (record) => pattern.test(record?.key?.text ?? "") || pattern.test(record?.value?.text ?? "");
    const found = search ? this.#order.filter((id) => matches(records.get(id))) : this.#order;
    return { length: found.length, at: (index) => records.get(found[index]) };
  }
}
