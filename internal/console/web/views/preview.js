// The records that a draft would write, as the gateway's dry run reads it.
import { Problem } from "../api/client.js";
import { childrenOf, isDocument } from "../api/json.js";
import { countDeletes } from "../api/record.js";
import { dryRun, dryRunLines, firstLines, isUpload, WHOLE_BYTES } from "../api/write.js";
import { showRecord } from "../ui/detail.js";
import { fill, h } from "../ui/dom.js";
import { count, size } from "../ui/format.js";
import { RecordGrid } from "../ui/grid.js";
import { emptyState, problemNotice } from "../ui/notice.js";

/**
 * @typedef {import("../api/write.js").Draft} Draft
 * @typedef {{sendable: boolean, deletes: number, badLine?: number}} Verdict
 */

const EXCERPT_CHARACTERS = 200;

export class Preview {
  #grid = new RecordGrid("Preview", ["key", "value", "headers", "partition"], showRecord);
  #summary = h("p", { class: "summary", role: "status" });
  #fault = h("div");
  node = h(
    "section",
    { class: "stack fill" },
    h("div", { class: "row" }, h("h2", {}, "Preview"), this.#summary),
    this.#fault,
    this.#grid.node,
  );

  /** @param {Draft} draft @param {AbortSignal} signal @returns {Promise<Verdict>} */
  async check(draft, signal) {
    if (draft.body === "") {
      this.#show(
        [],
        emptyState("Nothing to write yet", "Type some records or drop a file, and see here what the topic will get."),
      );
      return { sendable: false, deletes: 0 };
    }
    try {
      const records = await dryRun(draft, signal);
      const deletes = countDeletes(records);
      const upload = isUpload(draft);
      this.#show(records, emptyState("No records", "Empty lines are skipped."));
      fill(
        this.#summary,
        upload && `In the first ${size(WHOLE_BYTES)}: `,
        `${count(records.length, "record")}, `,
        deletes > 0 ? h("strong", {}, `${count(deletes, "key")} will be deleted`) : "no key deleted",
      );
      return { sendable: records.length > 0 || upload, deletes };
    } catch (error) {
      signal.throwIfAborted();
      return { sendable: false, deletes: 0, badLine: await this.#showFault(draft, error, signal) };
    }
  }

  /**
   * Shows the bad line and the records before it, and returns its number, or 0 if no line is at fault.
   * @param {Draft} draft @param {unknown} error @param {AbortSignal} signal
   */
  async #showFault(draft, error, signal) {
    const place = error instanceof Problem ? error.members : undefined;
    const lines = place?.line || place?.index >= 0 ? await firstLines(draft) : [];
    const line = place?.line ?? lineOfRecord(lines.join("\n"), place?.index);
    const good = draft.type === "application/json" || line === 0 ? [] : lines.slice(0, line - 1);
    const before = await dryRunLines(draft, good, signal).catch(() => []);
    signal.throwIfAborted();
    this.#show(before, emptyState("Nothing would be written", "Mend the input, and the records appear here."));
    const excerpt = lines[line - 1]?.slice(0, EXCERPT_CHARACTERS);
    fill(this.#fault, problemNotice(error, {}, excerpt && h("pre", {}, `${line} │ ${excerpt}`)));
    fill(this.#summary, before.length > 0 && `${count(before.length, "record")} before the bad line`);
    return line;
  }

  /** @param {import("../ui/grid.js").Rows} records @param {HTMLElement} whenEmpty */
  #show(records, whenEmpty) {
    fill(this.#summary);
    fill(this.#fault);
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
