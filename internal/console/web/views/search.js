// The search tab: pages of the records that match, from the whole topic and in order of time.
import { pick, withQuery } from "../api/client.js";
import { callsForRecords } from "../api/export.js";
import { findSpans, formatOffsets, parseOffsets } from "../api/topics.js";
import { Search } from "../state/search.js";
import { button, h, signalSeries, throttled } from "../ui/dom.js";
import { queryOf } from "../ui/form.js";
import { number } from "../ui/format.js";
import { emptyState, problemNotice } from "../ui/notice.js";
import { Connection } from "./connection.js";
import { exportButtons } from "./export.js";
import { logGrid } from "./log-grid.js";
import { readCall, searchOptions } from "./read-options.js";

/**
 * @typedef {import("../api/topics.js").Topic} Topic @typedef {import("../app.js").Visit} Visit
 * @typedef {import("../api/topics.js").Offsets} Offsets
 * @typedef {{search: Search, direction: 1 | -1, start: Offsets, first: Offsets, end: Offsets}} Page
 */

/** The parts of a filter in which a word is not a variable. */
const STRING_OR_MEMBER = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\.\s*\w+/g;

/** @param {Visit} visit @param {Topic} topic */
export const searchTab = (visit, topic) => new SearchTab(visit, topic).node;

class SearchTab {
  /** The form's, and `before` or `after` for a page other than the first. */
  #options = new URLSearchParams();
  /** @type {Page | undefined} */
  #page;
  #connection = new Connection();
  #progress = h("progress", { "aria-label": "Searched so far" });
  #stop = button("Stop", () => this.#toggle());
  #earlier = button("Earlier", () => this.#turn(-1));
  #later = button("Later", () => this.#turn(1));
  #grid;
  #redraw = throttled(() => this.#draw());

  /** @param {Visit} visit @param {Topic} topic */
  constructor(visit, topic) {
    this.visit = visit;
    this.topic = topic;
    this.#grid = logGrid("Matches", topic);
    this.nextSignal = signalSeries(visit.signal);
    this.form = searchOptions(topic, visit.params, () => this.#start(queryOf(this.form)));
    const exports = exportButtons(topic.name, () => {
      const [rows, call] = [this.#grid.records, this.#call()];
      return { rows, rowCalls: callsForRecords(call, rows), whole: call };
    });
    const pager = h("div", { class: "row" }, this.#earlier, this.#later);
    const bar = this.#connection.bar(this.#progress, this.#stop, ...exports, pager);
    this.node = h("div", { class: "stack fill" }, this.form, bar, this.#connection.reason, this.#grid.node);
    const place = [...pick(visit.params, /^(before|after)$/)];
    this.#start(new URLSearchParams([...queryOf(this.form), ...place.slice(0, 1)]));
  }

  /**
   * The gateway passes a tombstone that a filter cannot judge, so that no delete is hidden from a consumer.
   * In a search for a value, those of every other key would bury the matches.
   */
  #call() {
    const options = this.#options;
    const filter = options.get("filter");
    const names = (filter ?? "").replace(STRING_OR_MEMBER, "#");
    const readsValue = /\bvalue\b(?!\s*==\s*null)/.test(names) && !/\btombstone\b/.test(names);
    const shown = options.has("tombstones") ? options.get("tombstones") === "pass" : options.has("key") || !readsValue;
    const narrowed = filter ? `(${filter}) && !tombstone` : "!tombstone";
    return withQuery(readCall(this.topic, "stream", options), {
      tombstones: "pass",
      filter: shown ? filter : narrowed,
    });
  }

  /** @param {URLSearchParams} options */
  #start(options, asStep = false) {
    this.#options = options;
    this.#page = undefined;
    this.visit.remember(options, asStep);
    this.#grid.views = options;
    this.#grid.show([], false);
    this.#run();
  }

  async #run() {
    const signal = this.nextSignal();
    this.#connection.enter("Searching");
    this.#draw();
    try {
      this.#page ??= await this.#locate(signal);
      await this.#page.search.run(signal, (message) => {
        if (message) this.#connection.take(message, "Searching");
        this.#redraw();
      });
      this.#connection.enter("Done");
    } catch (error) {
      if (signal.aborted) return;
      this.#connection.enter("Stopped", problemNotice(error));
    }
    this.#draw();
  }

  /** Finds the offsets between which to search, and those at which this page starts. @param {AbortSignal} signal @returns {Promise<Page>} */
  async #locate(signal) {
    const [call, options] = [this.#call(), this.#options];
    const { first, end } = await findSpans(this.topic.name, call.query, signal);
    const direction = options.has("after") || (!options.has("before") && options.has("order")) ? 1 : -1;
    const [near, far] = direction > 0 ? [first, end] : [end, first];
    const start = new Map(near);
    for (const [partition, offset] of parseOffsets(options.get("after") ?? options.get("before") ?? "")) {
      const [low, high] = [first.get(partition), end.get(partition)];
      if (low === undefined || high === undefined) continue;
      const [, within] = [low, offset, high].sort((a, b) => Number(a - b)); // retention may have passed it
      start.set(partition, within);
    }
    return { search: new Search(call, start, far, direction), direction, start, first, end };
  }

  #toggle() {
    if (this.#connection.state === "Stopped") return this.#run();
    this.nextSignal();
    this.#connection.enter("Stopped");
    this.#draw();
  }

  /** Where the next page in a direction starts, if anything lies there. @param {1 | -1} towards */
  #edge(towards) {
    if (!this.#page || this.#connection.state !== "Done") return undefined;
    const { search, direction, start, first, end } = this.#page;
    const edge = formatOffsets(towards === direction ? search.reached : start);
    return edge === formatOffsets(towards > 0 ? end : first) ? undefined : edge;
  }

  /** @param {1 | -1} towards */
  #turn(towards) {
    const edge = this.#edge(towards);
    const kept = [...this.#options].filter(([name]) => name !== "before" && name !== "after");
    if (edge) this.#start(new URLSearchParams([...kept, [towards > 0 ? "after" : "before", edge]]), true);
  }

  #draw() {
    const [search, { state }] = [this.#page?.search, this.#connection];
    const records = search?.records ?? [];
    const { examined = 0, filter_errors = 0, tombstones_dropped = 0 } = search?.counts ?? {};
    this.#connection.count({
      shown: number(records.length),
      examined: number(examined),
      "the filter could not judge": filter_errors > 0 && number(filter_errors),
      "tombstones dropped": tombstones_dropped > 0 && number(tombstones_dropped),
      "offsets to go": state !== "Done" && search && number(search.remaining),
    });
    this.#progress.hidden = state === "Done" || state === "Stopped";
    this.#progress.value = search?.total ? 1 - search.remaining / search.total : 0;
    this.#stop.hidden = state === "Done";
    this.#stop.textContent = state === "Stopped" ? "Go on" : "Stop";
    this.#earlier.ariaDisabled = String(!this.#edge(-1));
    this.#later.ariaDisabled = String(!this.#edge(1));
    const which = this.#options.has("before") ? "earlier " : this.#options.has("after") ? "later " : "";
    const empty = state === "Done" && emptyState(`No ${which}record matches`, "The search has come to its end.");
    this.#grid.update(this.#options.has("order") ? records : records.reverse(), empty);
  }
}
