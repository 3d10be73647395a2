// The stream tab: a live tail of a topic.
import { callsForRecords } from "../api/export.js";
import { follow } from "../api/follow.js";
import { childrenOf } from "../api/json.js";
import { hasCode } from "../api/problem.js";
import { datumOf } from "../api/record.js";
import { Tail } from "../state/tail.js";
import { datumCell } from "../ui/datum.js";
import { button, h, signalSeries, throttled } from "../ui/dom.js";
import { queryOf } from "../ui/form.js";
import { number } from "../ui/format.js";
import { emptyState, problemNotice } from "../ui/notice.js";
import { Connection } from "./connection.js";
import { exportButtons } from "./export.js";
import { logGrid } from "./log-grid.js";
import { readCall, streamOptions } from "./read-options.js";

/** @typedef {import("../api/topics.js").Topic} Topic @typedef {import("../app.js").Visit} Visit */

/** @param {Visit} visit @param {Topic} topic */
export const streamTab = (visit, topic) => new StreamTab(visit, topic).node;

class StreamTab {
  /** Those that the rows were read with, which a field that is being typed in does not change. */
  #options = new URLSearchParams();
  #tail = new Tail();
  #drawn = 0;
  /** Set while paused. @type {PromiseWithResolvers<void> & {before: string} | undefined} */
  #pause;
  #connection = new Connection();
  #pauseButton = button("Pause", () => this.#setPaused(!this.#pause));
  #grid;
  #redraw = throttled(() => this.#draw());

  /** @param {Visit} visit @param {Topic} topic */
  constructor(visit, topic) {
    this.visit = visit;
    this.topic = topic;
    this.#grid = logGrid("Records", topic);
    this.nextSignal = signalSeries(visit.signal);
    this.form = streamOptions(topic, visit.params, () => this.#restart());
    const exports = exportButtons(topic.name, () => {
      const [rows, call] = [this.#grid.records, this.#call()];
      const ends = ["follow", "until"].some((name) => call.query.has(name));
      return { rows, rowCalls: callsForRecords(call, rows), live: ends ? undefined : call };
    });
    const bar = this.#connection.bar(...exports, this.#pauseButton);
    this.node = h("div", { class: "stack fill" }, this.form, bar, this.#connection.reason, this.#grid.node);
    visit.signal.addEventListener("abort", () => this.#pause?.resolve()); // or the read would never give up its place
    this.#restart();
  }

  #call() {
    return readCall(this.topic, "stream", this.#options);
  }

  #restart() {
    this.#options = queryOf(this.form);
    this.visit.remember(this.#options);
    this.#tail = new Tail();
    this.#drawn = 0;
    this.#grid.views = this.#options;
    this.#grid.show([], false);
    this.#read();
  }

  /** @param {string} [cursor] */
  async #read(cursor) {
    const signal = this.nextSignal();
    this.#setPaused(false);
    this.#connection.enter("Connecting");
    this.#draw();
    const healthyState = this.#options.has("follow") ? "Loading" : "Live";
    try {
      for await (const message of follow(this.#call(), signal, cursor)) {
        await this.#pause?.promise;
        if (signal.aborted) return;
        this.#tail.take(message);
        this.#connection.take(message, healthyState);
        this.#redraw();
        // The gateway counts a limit from the start of each connection.
        if (this.#tail.hasResumed && this.#tail.delivered >= Number(this.#options.get("limit") ?? Infinity)) break;
      }
      this.#connection.enter("Ended");
    } catch (error) {
      if (signal.aborted) return;
      this.#connection.enter("Stopped", this.#explain(error));
    }
    this.#draw();
  }

  /** @param {unknown} error */
  #explain(error) {
    if (!hasCode(error, "tombstone")) return problemNotice(error, { "Start again": this.visit.reload });
    const { key, key_base64, skip_cursor } = error.members;
    const members = childrenOf(JSON.stringify({ key, key_base64 }));
    const skip = () => {
      this.#read(skip_cursor);
      this.#pauseButton.focus();
    };
    const which = Object.keys(members).length > 0 && h("p", {}, "Its key is ", datumCell(datumOf(members, "key")));
    return problemNotice(error, { "Skip it and go on": skip }, which);
  }

  /** @param {boolean} paused */
  #setPaused(paused) {
    const last = this.#pause;
    last?.resolve();
    this.#pause = paused ? { ...Promise.withResolvers(), before: this.#connection.state } : undefined;
    this.#pauseButton.textContent = paused ? "Resume" : "Pause";
    this.#connection.enter(last?.before ?? "Paused");
  }

  #draw() {
    const [tail, { state }] = [this.#tail, this.#connection];
    const over = state === "Stopped" || state === "Ended";
    this.#pauseButton.disabled = over;
    this.#connection.count({
      delivered: number(tail.delivered),
      "tombstones dropped": number(tail.total("tombstones_dropped")),
      filtered: number(tail.total("filtered")),
      "filter errors": tail.total("filter_errors") > 0 && number(tail.total("filter_errors")),
      "newest kept": tail.length < tail.delivered && number(tail.length),
    });
    const empty = over
      ? emptyState("No records", "Nothing was delivered.")
      : state === "Live" && emptyState("Waiting for records", "They appear here as they are written, newest first.");
    this.#grid.update(tail.newestFirst(), empty, tail.delivered - this.#drawn);
    this.#drawn = tail.delivered;
  }
}
