// What is kept of a stream: its newest records, and its counts.

/** @typedef {import("../api/record.js").KafkaRecord} KafkaRecord @typedef {import("../api/follow.js").Counts} Counts */

const MOST_RECORDS = 5000;
export const MOST_CHARACTERS = 16 << 20;
const COUNTS = /** @type {const} */ (["tombstones_dropped", "filtered", "filter_errors"]);

export class Tail {
  /** Oldest first. @type {KafkaRecord[]} */
  #records = [];
  #characters = 0;
  /** Past 64 partitions a reconnect may repeat records. @type {Map<number | null, bigint>} */
  #lastOffsets = new Map();
  /** @type {Counts[]} */
  #connections = [];
  delivered = 0;

  /** @param {import("../api/follow.js").Message} message */
  take(message) {
    if (message.type === "record") this.#add(message.record);
    else if (message.type === "ready") this.#connections.push(message.counts);
    else if ("counts" in message) this.#count(message.counts);
  }

  /** A refused reconnect has no ready event, and its counts of zero must not undo the last. @param {Counts} counts */
  #count(counts) {
    const last = this.#connections.at(-1);
    if (last) for (const name of COUNTS) last[name] = Math.max(last[name], counts[name]);
  }

  /** @param {KafkaRecord} record */
  #add(record) {
    const offset = BigInt(record.offset);
    if (offset <= (this.#lastOffsets.get(record.partition) ?? -1n)) return;
    this.#lastOffsets.set(record.partition, offset);
    this.delivered++;
    this.#records.push(record);
    this.#characters += record.json.length;
    while (this.#records.length > MOST_RECORDS || (this.#characters > MOST_CHARACTERS && this.#records.length > 1)) {
      this.#characters -= this.#records.shift()?.json.length ?? 0;
    }
  }

  get length() {
    return this.#records.length;
  }

  get hasResumed() {
    return this.#connections.length > 1;
  }

  /** How many records the gateway has looked at. */
  get examined() {
    return COUNTS.reduce((sum, name) => sum + this.total(name), this.delivered);
  }

  newestFirst() {
    return this.#records.toReversed();
  }

  /** @param {(typeof COUNTS)[number]} name */
  total(name) {
    return this.#connections.reduce((sum, counts) => sum + counts[name], 0);
  }
}
