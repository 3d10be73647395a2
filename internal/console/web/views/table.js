// The table tab: each live key's latest value.
import { follow } from "../api/follow.js";
import { topicPath } from "../api/topics.js";
import { showRecord } from "../ui/detail.js";
import { curlButton } from "../ui/dialog.js";
import { button, fill, h, succession, throttled } from "../ui/dom.js";
import { input, queryOf } from "../ui/form.js";
import { number } from "../ui/format.js";
import { RecordGrid } from "../ui/grid.js";
import { emptyState, facts, notice, problemNotice, statusLight } from "../ui/notice.js";
import { deleteKey, editKey } from "./edit-key.js";
import { KeyTable } from "./key-table.js";
import { tableOptions } from "./read-options.js";

/** @typedef {import("../api/topics.js").Topic} Topic @typedef {import("../app.js").Visit} Visit */

/** @param {Visit} visit @param {Topic} topic */
export const tableTab = (visit, topic) => new TableTab(visit, topic).node;

class TableTab {
  #keys = new KeyTable();
  #whole = false;
  #status = statusLight();
  #counts = h("div", { class: "grow" });
  #outcome = h("div");
  #grid = new RecordGrid("Keys", ["key", "value", "partition", "offset", "time"], (record) => this.#open(record));
  #redraw = throttled(() => this.#draw(), 200);

  /** @param {Visit} visit @param {Topic} topic */
  constructor(visit, topic) {
    this.visit = visit;
    this.topic = topic;
    /** The gateway will not follow a snapshot that an operator's policy has steps for. */
    this.live = topic.tombstones.steps.length === 0;
    this.nextSignal = succession(visit.signal);
    this.search = input({
      type: "search",
      name: "q",
      placeholder: "in keys and values",
      value: visit.params.get("q") ?? "",
    });
    this.form = tableOptions(topic, visit.params, () => this.#read(), this.search);
    this.form.addEventListener("input", () => {
      visit.remember(queryOf(this.form));
      this.#redraw();
    });
    const bar = h(
      "div",
      { class: "row" },
      this.#status.node,
      this.#counts,
      curlButton(() => this.#call()),
      !this.live && button("Refresh", () => this.#read()),
      button("Add key", () => editKey(this.#target())),
    );
    const why = "The operator's policy has steps for this topic, so this is a snapshot that does not update by itself.";
    this.node = h(
      "div",
      { class: "stack fill" },
      this.form,
      bar,
      !this.live && notice("info", why),
      this.#outcome,
      this.#grid.node,
    );
    this.#read();
  }

  #call() {
    const query = queryOf(this.form);
    query.delete("q");
    if (this.live) query.set("follow", "true");
    return { path: topicPath(this.topic.name, "snapshot"), query };
  }

  async #read() {
    const signal = this.nextSignal();
    this.#empty();
    try {
      for await (const message of follow(this.#call(), signal)) this.#take(message);
    } catch (error) {
      if (signal.aborted) return;
      this.#status.set("Stopped");
      fill(this.#outcome, problemNotice(error, { "Start again": this.visit.reload }));
    }
  }

  /** @param {import("../api/follow.js").Message} message */
  #take(message) {
    switch (message.type) {
      case "record":
        this.#keys.apply(message.record);
        return this.#redraw();
      case "reset":
        return this.#empty();
      case "ready": // a snapshot that is not followed starts afresh on each connection
        return this.live ? this.#settle(this.#whole) : this.#empty();
      case "synced":
      case "end":
        return this.#settle(true);
      case "reconnecting":
        return this.#status.set("Reconnecting", message.problem.message);
    }
  }

  #empty() {
    this.#keys = new KeyTable();
    this.#settle(false);
  }

  /** @param {boolean} whole */
  #settle(whole) {
    this.#whole = whole;
    this.#status.set(whole ? (this.live ? "Live" : "Snapshot") : "Loading");
    fill(this.#outcome);
    this.#draw();
  }

  #draw() {
    const search = this.search.value;
    const rows = this.#keys.rows(search);
    const counts = {
      [this.#keys.size === 1 ? "key" : "keys"]: number(this.#keys.size),
      found: search && number(rows.length),
    };
    fill(this.#counts, facts(counts, "counts"));
    const empty = search
      ? emptyState("No key matches", "The search looks in keys and values.")
      : emptyState("No live keys", "A key appears here when it is written, and goes when a tombstone deletes it.");
    this.#grid.show(rows, this.#whole && empty);
  }

  /** @returns {import("./edit-key.js").Target} */
  #target() {
    const formats = new URLSearchParams([...queryOf(this.form)].filter(([name]) => name.endsWith(".format")));
    return { topic: this.topic, formats, onWritten: () => this.live || this.#read() };
  }

  /** @param {import("../api/record.js").KafkaRecord} record */
  #open(record) {
    /** @param {typeof deleteKey} action */
    const instead = (action) => () => {
      detail.close();
      action(this.#target(), record);
    };
    const detail = showRecord(record, button("Edit", instead(editKey)), button("Delete", instead(deleteKey)));
  }
}
