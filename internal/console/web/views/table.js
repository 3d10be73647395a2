// The table tab: each live key's latest value.
import { pick, withQuery } from "../api/client.js";
import { follow } from "../api/follow.js";
import { readKey } from "../api/keys.js";
import { may } from "../api/topics.js";
import { KeyTable } from "../state/key-table.js";
import { showRecord } from "../ui/detail.js";
import { button, h, signalSeries, throttled } from "../ui/dom.js";
import { input, queryOf } from "../ui/form.js";
import { number } from "../ui/format.js";
import { RecordGrid } from "../ui/grid.js";
import { emptyState, notice, problemNotice } from "../ui/notice.js";
import { Connection } from "./connection.js";
import { deleteKey, editKey } from "./edit-key.js";
import { exportButtons } from "./export.js";
import { readCall, tableOptions } from "./read-options.js";

/** @typedef {import("../api/topics.js").Topic} Topic @typedef {import("../app.js").Visit} Visit */

const NOT_LIVE =
  "The operator's policy has steps for this topic, so this is a snapshot that does not update by itself.";

/** @param {Visit} visit @param {Topic} topic */
export const tableTab = (visit, topic) => new TableTab(visit, topic).node;

class TableTab {
  /** Those that the rows were read with. */
  #options = new URLSearchParams();
  #keys = new KeyTable();
  #whole = false;
  #connection = new Connection();
  #grid = new RecordGrid("Keys", ["key", "value", "partition", "offset", "time"], (record) => this.#open(record));
  #redraw = throttled(() => this.#draw(), 200);

  /** @param {Visit} visit @param {Topic} topic */
  constructor(visit, topic) {
    this.visit = visit;
    this.topic = topic;
    /** The gateway will not follow a snapshot that an operator's policy has steps for. */
    this.live = topic.tombstones.steps.length === 0;
    this.nextSignal = signalSeries(visit.signal);
    const value = visit.params.get("q") ?? "";
    this.search = input({ type: "search", name: "q", placeholder: "in keys and values", value });
    this.form = tableOptions(topic, visit.params, () => this.#read(), this.search);
    const showFound = throttled(() => this.#draw("show"));
    this.search.addEventListener("input", () => {
      visit.remember(withQuery({ path: "", query: this.#options }, { q: this.search.value || null }).query);
      showFound();
    });
    const bar = this.#connection.bar(
      ...exportButtons(topic.name, () => this.#source()),
      !this.live && button("Refresh", () => this.#read()),
      may(topic, "produce") && button("Add key", () => editKey(this.#target())),
    );
    const why = !this.live && notice("info", NOT_LIVE);
    this.node = h("div", { class: "stack fill" }, this.form, bar, why, this.#connection.reason, this.#grid.node);
    this.#read();
  }

  #call() {
    return readCall(this.topic, "snapshot", this.#options);
  }

  /** @returns {import("./export.js").Source} */
  #source() {
    const whole = withQuery(this.#call(), { text: this.search.value || null });
    const live = this.live ? withQuery(whole, { follow: "true" }) : undefined;
    return { rows: this.#grid.records, rowCalls: this.#whole ? [whole] : [], whole, live };
  }

  async #read() {
    const signal = this.nextSignal();
    this.#options = queryOf(this.form);
    this.visit.remember(this.#options);
    this.#grid.views = this.#options;
    this.#empty();
    this.#connection.enter("Loading");
    try {
      const call = withQuery(this.#call(), { follow: String(this.live) });
      for await (const message of follow(call, signal)) this.#take(message);
    } catch (error) {
      if (!signal.aborted)
        this.#connection.enter("Stopped", problemNotice(error, { "Start again": this.visit.reload }));
    }
  }

  /** @param {import("../api/follow.js").Message} message */
  #take(message) {
    const { type } = message;
    if (type === "record") {
      this.#keys.apply(message.record);
      return this.#redraw();
    }
    // A snapshot that is not followed starts afresh on each connection.
    if (type === "reset" || (type === "ready" && !this.live)) this.#empty();
    const completes = type === "synced" || type === "end";
    this.#whole ||= completes;
    this.#connection.take(message, this.#whole ? (this.live ? "Live" : "Snapshot") : "Loading");
    if (completes) this.#draw("show");
  }

  #empty() {
    this.#keys = new KeyTable();
    this.#whole = false;
    this.#draw("show");
  }

  /** @param {"show" | "update"} how */
  #draw(how = "update") {
    const search = this.search.value;
    const rows = this.#keys.rows(search);
    const { size } = this.#keys;
    this.#connection.count({ [size === 1 ? "key" : "keys"]: number(size), found: search && number(rows.length) });
    const empty = search
      ? emptyState("No key matches", "The search looks in keys and values.")
      : emptyState("No live keys", "A key appears here when it is written, and goes when a tombstone deletes it.");
    this.#grid[how](rows, this.#whole && empty);
  }

  /** @returns {import("./edit-key.js").Target} */
  #target() {
    const [formats, reread] = [pick(this.#options, /\.format$/), () => this.#read()];
    return {
      topic: this.topic,
      formats,
      partitionsOf: (key) =>
        this.topic.partitions.map(({ partition }) => partition).filter((p) => this.#keys.has(key, p)),
      // A write shows in a snapshot a moment after its reply. A read of the key waits for that.
      onWritten: (key) => this.live || readKey(this.topic, key, formats, this.visit.signal).then(reread, reread),
    };
  }

  /** @param {import("../api/record.js").KafkaRecord} record */
  #open(record) {
    /** @param {string} label @param {string} grant @param {typeof deleteKey} action */
    const offer = (label, grant, action) =>
      may(this.topic, grant) &&
      button(label, () => {
        detail.close();
        action(this.#target(), record);
      });
    const detail = showRecord(record, offer("Edit", "produce", editKey), offer("Delete", "delete", deleteKey));
  }
}
