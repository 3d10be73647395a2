// The stream tab: a live tail of a topic.
import { Problem } from "../api/client.js";
import { follow } from "../api/follow.js";
import { topicPath } from "../api/topics.js";
import { datumCell } from "../ui/datum.js";
import { showRecord } from "../ui/detail.js";
import { curlButton } from "../ui/dialog.js";
import { button, fill, h, succession, throttled } from "../ui/dom.js";
import { queryOf } from "../ui/form.js";
import { number } from "../ui/format.js";
import { RecordGrid } from "../ui/grid.js";
import { emptyState, facts, problemNotice, statusLight } from "../ui/notice.js";
import { streamOptions } from "./read-options.js";
import { Tail } from "./tail.js";

/** @typedef {import("../api/topics.js").Topic} Topic @typedef {import("../app.js").Visit} Visit */

/** @param {Visit} visit @param {Topic} topic */
export const streamTab = (visit, topic) => new StreamTab(visit, topic).node;

class StreamTab {
  #tail = new Tail();
  #drawn = 0;
  #state = "Connecting";
  /** Set while paused. @type {PromiseWithResolvers<void> | undefined} */
  #pause;
  #status = statusLight();
  #counts = h("div", { class: "grow" });
  #outcome = h("div");
  #pauseButton = button("Pause", () => this.#setPaused(!this.#pause));
  #grid = new RecordGrid("Records", ["time", "partition", "offset", "key", "value", "headers"], (r) => this.#open(r));
  #redraw = throttled(() => this.#draw());

  /** @param {Visit} visit @param {Topic} topic */
  constructor(visit, topic) {
    this.visit = visit;
    this.topic = topic;
    this.nextSignal = succession(visit.signal);
    this.form = streamOptions(topic, visit.params, () => {
      visit.remember(queryOf(this.form));
      this.#restart();
    });
    const curl = curlButton(() => this.#call());
    const bar = h("div", { class: "row" }, this.#status.node, this.#counts, curl, this.#pauseButton);
    this.node = h("div", { class: "stack fill" }, this.form, bar, this.#outcome, this.#grid.node);
    this.#restart();
  }

  #call() {
    return { path: topicPath(this.topic.name, "stream"), query: queryOf(this.form) };
  }

  #restart() {
    this.#tail = new Tail();
    this.#drawn = 0;
    this.#read();
  }

  /** @param {string} [cursor] */
  async #read(cursor) {
    const signal = this.nextSignal();
    this.#enter("Connecting");
    this.#setPaused(false);
    try {
      for await (const message of follow(this.#call(), signal, cursor)) {
        await this.#pause?.promise;
        if (signal.aborted) return;
        this.#tail.take(message);
        if (message.type === "ready") this.#enter("Live");
        if (message.type === "reconnecting") this.#enter("Reconnecting", problemNotice(message.problem));
        this.#redraw();
      }
      this.#enter("Ended");
    } catch (error) {
      if (!signal.aborted) this.#enter("Stopped", this.#explain(error));
    }
  }

  /** @param {string} state @param {HTMLElement} [reason] */
  #enter(state, reason) {
    this.#state = state;
    if (reason?.textContent !== this.#outcome.textContent) fill(this.#outcome, reason);
    this.#draw();
  }

  /** @param {unknown} error */
  #explain(error) {
    if (!(error instanceof Problem) || error.code !== "tombstone") {
      return problemNotice(error, { "Start again": this.visit.reload });
    }
    const { key, key_base64, skip_cursor } = error.members;
    const datum = key_base64 ? { form: "base64", text: key_base64 } : key === null ? null : { form: "text", text: key };
    const disclosed = key !== undefined || key_base64 !== undefined;
    const which =
      disclosed && h("p", {}, "Its key is ", datumCell(/** @type {import("../api/record.js").Datum} */ (datum)));
    return problemNotice(error, { "Skip it and go on": () => this.#read(skip_cursor) }, which);
  }

  /** @param {boolean} paused */
  #setPaused(paused) {
    this.#pause?.resolve();
    this.#pause = paused ? Promise.withResolvers() : undefined;
    this.#pauseButton.textContent = paused ? "Resume" : "Pause";
    this.#draw();
  }

  #draw() {
    const tail = this.#tail;
    const rows = tail.newestFirst();
    this.#status.set(this.#pause ? "Paused" : this.#state);
    this.#pauseButton.disabled = this.#state === "Stopped" || this.#state === "Ended";
    const counts = {
      delivered: number(tail.delivered),
      "tombstones dropped": number(tail.total("tombstones_dropped")),
      filtered: number(tail.total("filtered")),
      "filter errors": tail.total("filter_errors") > 0 && number(tail.total("filter_errors")),
      "newest kept": rows.length < tail.delivered && number(rows.length),
    };
    fill(this.#counts, facts(counts, "counts"));
    const empty =
      this.#state === "Live"
        ? emptyState("Waiting for records", "They appear here as they are written, newest first.")
        : this.#state !== "Connecting" && emptyState("No records", "Nothing was delivered.");
    this.#grid.show(rows, empty, tail.delivered - this.#drawn);
    this.#drawn = tail.delivered;
  }

  /** @param {import("../api/record.js").KafkaRecord} record */
  #open(record) {
    const formats = [...queryOf(this.form)].filter(([name]) => name.endsWith(".format"));
    const query = new URLSearchParams([
      ["from", `${record.partition}:${record.offset}`],
      ["limit", "1"],
      ["tombstones", "pass"],
      ...formats,
    ]);
    const link = h(
      "a",
      { class: "button", href: `#/topics/${this.topic.name}/stream?${query}` },
      "Link to this record",
    );
    showRecord(
      record,
      link,
      curlButton(() => ({ ...this.#call(), query })),
    );
  }
}
