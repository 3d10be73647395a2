// The produce tab: type or drop records, see what they will be, and send them.
import { parseExact } from "../api/json.js";
import { hasCode, Problem } from "../api/problem.js";
import { isUpload, produceCall, storedUnder } from "../api/produce.js";
import { poll } from "../api/retry.js";
import { session } from "../api/session.js";
import { may } from "../api/topics.js";
import { needsTransactions, newIdempotencyKey, remembersKeys, transmit, withKey, write } from "../api/write.js";
import { draftEvents, draftOf } from "../state/draft.js";
import { askTo, curlButton } from "../ui/dialog.js";
import { button, h, refill, signalSeries } from "../ui/dom.js";
import { count, number, size } from "../ui/format.js";
import { notice, problemNotice } from "../ui/notice.js";
import { DraftForm } from "./draft-form.js";
import { Preview } from "./preview.js";
import { recordsKind } from "./write-options.js";
import { progressBar, UNGUARDED, writeProblem } from "./write-outcome.js";

/**
 * @typedef {import("../api/topics.js").Topic} Topic @typedef {import("../app.js").Visit} Visit
 * @typedef {import("../api/produce.js").Receipt} Receipt @typedef {import("./preview.js").Verdict} Verdict
 */

/** The gateway goes on storing what had reached it when an upload was cut off. */
const RECEIPT_POLL_MS = 2000;

/** @param {Visit} visit @param {Topic} topic */
export const produceTab = (visit, topic) => new ProduceTab(visit, topic).node;

class ProduceTab {
  /** The latest check of the draft. Its verdict is set once that is on the screen. */
  #check = /** @type {{signal: AbortSignal, done: Promise<unknown>, verdict?: Verdict} | undefined} */ (undefined);
  #wasRunning = false;
  /** Whether the gateway has said that the unconfirmed write stored nothing. */
  #storedNothing = false;
  #preview = new Preview();
  #progress = progressBar((done, total) => `${size(done)} of ${size(total)}`);
  #outcome = h("div");
  #stored = h("div");
  #send = button("Send", () => this.#confirm(), "primary");

  /** @param {Visit} visit @param {Topic} topic */
  constructor(visit, topic) {
    this.topic = topic;
    this.nextCheck = signalSeries(visit.signal);
    this.nextPoll = signalSeries(visit.signal);
    /** @type {import("../state/draft.js").Draft<Receipt>} */
    this.draft = draftOf(topic.name, "produce");
    const curl = curlButton(() => withKey(produceCall(this.form.body), this.draft.unconfirmed?.key));
    /** @type {DraftForm} */
    this.form = new DraftForm(visit, this.draft, recordsKind(topic), () => this.#startCheck(), curl, this.#send);
    this.form.editor.text.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) this.#send.click();
    });
    const unguarded = !remembersKeys() && notice("warning", `This gateway ignores idempotency keys, so ${UNGUARDED}.`);
    const left = h(
      "div",
      { class: "stack" },
      this.form.node,
      unguarded,
      this.#progress.node,
      this.#outcome,
      this.#stored,
    );
    this.node = h("div", { class: "produce" }, left, this.#preview.node);
    draftEvents.addEventListener("change", () => this.#draw(), { signal: visit.signal });
    this.#draw();
    this.#startCheck();
    this.#watchReceipt();
  }

  #startCheck() {
    const { draft, form } = this;
    const signal = this.nextCheck();
    this.#check = undefined;
    this.#send.textContent = "Send";
    this.#send.disabled = draft.isEmpty;
    form.editor.mark();
    if (draft.isEmpty) return this.#preview.clear();
    if (draft.running) return; // a second copy of the file would halve its speed
    this.#preview.markStale();
    const run = async () => {
      await form.findColumns(signal);
      const verdict = await this.#preview.check(form.body, signal);
      if (signal.aborted || !this.#check) return;
      this.#check.verdict = verdict;
      form.editor.mark(verdict.badLine);
      this.#send.disabled = !verdict.sendable;
      this.#send.textContent = verdict.deletes ? `Send and delete ${verdict.deletes}` : "Send";
    };
    this.#check = { signal, done: run() };
  }

  /** Sends at once what the user has seen checked. What they have not is checked first, or else confirmed. */
  async #confirm() {
    const check = this.#check;
    if (!check) return;
    if (check.verdict) return this.#write();
    /** @param {string} title @param {string} verb @param {string} text */
    const ask = (title, verb, text) => askTo({ title, verb, act: async () => void this.#write() }, h("p", {}, text));
    if (isUpload(this.form.body)) {
      const risk = "The file may delete keys. An upload stops at the first bad line, with the lines before it written.";
      return ask("Upload before the check is done?", "Upload", risk);
    }
    await check.done;
    const { sendable, deletes } = /** @type {Verdict | undefined} */ (check.verdict) ?? {};
    if (check.signal.aborted || !sendable || document.querySelector("dialog")) return;
    return deletes ? ask("Send tombstones?", `Delete ${deletes}`, `Sending this deletes ${deletes}.`) : this.#write();
  }

  #write(guarded = true) {
    const { draft } = this;
    // An attempt that stored nothing passes on only its key, in case it arrives after all.
    const fresh = { key: draft.unconfirmed?.key ?? newIdempotencyKey(), at: Date.now(), file: draft.file?.name };
    const attempt = this.#storedNothing ? fresh : (draft.unconfirmed ?? fresh);
    const unconfirmed = guarded && remembersKeys() ? attempt : undefined;
    const call = withKey(produceCall(this.form.body), unconfirmed?.key);
    this.nextCheck();
    if (!this.#check?.verdict) this.#preview.markStale("Not checked");
    draft.update({ unconfirmed });
    draft.run(async (signal, onProgress) => {
      const result = parseExact(await write(call, signal, (it) => transmit(it, signal, onProgress)));
      return { result, unconfirmed: undefined, file: undefined, text: draft.file ? draft.text : "" };
    });
  }

  #draw() {
    const { running, result, error } = this.draft;
    this.#progress.show(running);
    refill(this.#outcome, !running && (error ? this.#explain(error) : result && this.#receipt(result)));
    if (this.#wasRunning === Boolean(running)) return;
    this.#wasRunning = Boolean(running);
    this.#watchReceipt();
    if (running) return;
    this.#startCheck();
    if (document.activeElement === document.body) (this.draft.file ? this.#send : this.form.editor.text).focus();
  }

  /** @param {unknown} error */
  #explain(error) {
    const written = error instanceof Problem && !this.draft.unconfirmed && error.members.acked_line;
    if (written)
      return problemNotice(error, {}, h("p", {}, `Lines 1 to ${number(written)} are written. Send only the rest.`));
    if (!hasCode(error, "idempotency_key_reused")) return writeProblem(error, () => this.#write(false));
    const anew = () => {
      this.#forgetAttempt();
      this.#write();
    };
    const text =
      "Nothing was written, since these records or options differ from those of an earlier attempt that is stored.";
    return problemNotice(text, { "Send all of it as new records": anew });
  }

  #forgetAttempt() {
    this.draft.update({ unconfirmed: undefined, error: undefined });
    this.#watchReceipt();
  }

  /** Says how much of an unconfirmed write is stored. */
  #watchReceipt() {
    const [signal, { unconfirmed, running, error }] = [this.nextPoll(), this.draft];
    refill(this.#stored);
    this.#storedNothing = false;
    if (!unconfirmed || running || needsTransactions(error)) return;
    const look = async () => {
      const stored = await storedUnder(this.topic.name, unconfirmed.key, signal);
      this.#storedNothing = stored.produced === 0;
      const text = describeAttempt(unconfirmed, stored);
      refill(
        this.#stored,
        notice(
          "info",
          h("p", {}, text),
          button("Forget that attempt", () => this.#forgetAttempt()),
        ),
      );
    };
    poll(look, RECEIPT_POLL_MS, signal).catch(() => refill(this.#stored)); // it says nothing that it cannot learn
  }

  /** @param {Receipt} receipt */
  #receipt({ produced, tombstones, empty_lines, skipped_lines = 0 }) {
    return notice(
      "success",
      h(
        "p",
        {},
        `Wrote ${count(produced, "record")}`,
        tombstones > 0 && `, including ${count(tombstones, "tombstone")}`,
        empty_lines > 0 && `, and skipped ${count(empty_lines, "empty line")}`,
        ".",
        skipped_lines > 0 && ` An earlier attempt had stored the first ${count(skipped_lines, "line")}.`,
      ),
      may(this.topic, "consume") && h("a", { href: `#/topics/${this.topic.name}/stream` }, "See the stream"),
    );
  }
}

/** @param {{at: number, file?: string}} attempt @param {Receipt} stored */
function describeAttempt({ at, file = "the text" }, { produced, acked_line }) {
  if (acked_line) {
    return `Lines 1 to ${number(acked_line)} of ${file} are written. Send all of it again, mended if need be, and it goes on from there.`;
  }
  if (produced > 0) return `The last attempt was stored: ${count(produced, "record")}.`;
  return Date.now() - at > (session.caller?.idempotency_window_ms ?? 0)
    ? "The gateway no longer remembers the last attempt. Whatever that stored would be stored again."
    : "Nothing of the last attempt is stored.";
}
