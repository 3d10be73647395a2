// The records that a draft would write, as the gateway's dry run reads it.
import { childrenOf, isDocument } from "../api/json.js";
import { dryRun, dryRunOfStart, isUpload } from "../api/produce.js";
import { countDeletes } from "../api/record.js";
import { showRecord } from "../ui/detail.js";
import { fill, h } from "../ui/dom.js";
import { count, number, size } from "../ui/format.js";
import { RecordGrid } from "../ui/grid.js";
import { emptyState, problemNotice } from "../ui/notice.js";
import { progressBar } from "./write-outcome.js";

/**
 * @typedef {import("../api/produce.js").Body} Body @typedef {import("../api/produce.js").DryRun} DryRun
 * @typedef {{sendable: boolean, deletes?: string, badLine?: number}} Verdict `deletes` is such as "2 keys".
 */

export class Preview {
  #grid = new RecordGrid("Preview", ["key", "value", "headers", "partition"], showRecord);
  #summary = h("p", { class: "summary", role: "status" });
  #progress = progressBar((done, total) => `Checking: ${size(done)} of ${size(total)}`);
  #fault = h("div");
  node = h(
    "section",
    { class: "stack fill" },
    h("div", { class: "row" }, h("h2", {}, "Preview"), this.#summary),
    this.#progress.node,
    this.#fault,
    this.#grid.node,
  );

  clear() {
    this.#show(
      [],
      emptyState("Nothing to write yet", "Type some records or drop a file, and see here what the topic will get."),
    );
  }

  /** Says that the rows are no longer those of the draft. */
  markStale(summary = "Checking…") {
    this.#progress.show();
    fill(this.#summary, summary);
  }

  /** @param {Body} body @param {AbortSignal} signal @returns {Promise<Verdict>} */
  async check(body, signal) {
    try {
      if (isUpload(body)) await this.#showStart(body, signal);
      const result = await dryRun(
        body,
        signal,
        (done, total) => isUpload(body) && this.#progress.show({ done, total }),
      );
      return result.problem ? this.#showFault(body, result) : this.#showRecords(result);
    } catch (error) {
      if (!signal.aborted) this.#showFault(body, { records: [], count: 0, tombstones: 0 }, error);
      return { sendable: false };
    }
  }

  /** Shows a large file's first records while the rest is being checked. @param {Body} body @param {AbortSignal} signal */
  async #showStart(body, signal) {
    const { records, problem } = await dryRunOfStart(body, signal);
    this.#show(records.slice(0, -1), false);
    this.markStale();
    if (problem && records.length === 0) fill(this.#fault, problemNotice(problem));
  }

  /** @param {DryRun} result @returns {Verdict} */
  #showRecords({ records, count: all, tombstones }) {
    const whole = records.length === all;
    const keys = whole ? countDeletes(records) : tombstones;
    const deletes = keys > 0 ? `${whole ? "" : "up to "}${count(keys, "key")}` : undefined;
    this.#show(records, emptyState("No records", "Empty lines are skipped."));
    fill(
      this.#summary,
      `${count(all, "record")}, `,
      deletes ? h("strong", {}, `${deletes} will be deleted`) : "no key deleted",
      !whole && `; the first ${number(records.length)} are shown`,
    );
    return { sendable: all > 0, deletes };
  }

  /** @param {Body} body @param {DryRun} result @param {unknown} error @returns {Verdict} */
  #showFault({ body }, { records, count: before, problem }, error = problem) {
    const [line, index] = [problem?.members.line, problem?.members.index];
    this.#show(records, emptyState("Nothing would be written", "Mend the input, and the records appear here."));
    fill(this.#fault, problemNotice(error));
    fill(this.#summary, before > 0 && `${count(before, "record")} before the bad line`);
    return { sendable: false, badLine: typeof body === "string" ? (line ?? lineOfRecord(body, index)) : 0 };
  }

  /** @param {import("../ui/grid.js").Rows} records @param {import("../ui/dom.js").Child} whenEmpty */
  #show(records, whenEmpty) {
    fill(this.#summary);
    fill(this.#fault);
    this.#progress.show();
    this.#grid.show(records, whenEmpty);
  }
}

/** The line on which a record of a JSON array starts, or 0. @param {string} json @param {number} [index] */
function lineOfRecord(json, index) {
  if (index === undefined || !isDocument(json)) return 0;
  const array = childrenOf(json).records ?? json;
  if (!array.trimStart().startsWith("[")) return 0;
  const records = Object.values(childrenOf(array)).slice(0, index + 1);
  const end = records.reduce((from, record) => json.indexOf(record, from) + record.length, json.indexOf(array));
  return json.slice(0, end - records[index].length).split("\n").length;
}
