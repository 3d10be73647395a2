// The produce tab: type or drop records, see what they will be, and send them.
import { Problem } from "../api/client.js";
import { isUpload, WHOLE_BYTES, write, writeCall } from "../api/write.js";
import { askTo, curlButton } from "../ui/dialog.js";
import { button, fill, h, succession } from "../ui/dom.js";
import { lineEditor } from "../ui/editor.js";
import { queryOf } from "../ui/form.js";
import { count, number, size } from "../ui/format.js";
import { notice, problemNotice } from "../ui/notice.js";
import { Preview } from "./preview.js";
import { WriteOptions } from "./write-options.js";

/** @typedef {import("../api/topics.js").Topic} Topic @typedef {import("../app.js").Visit} Visit */

const TYPING_PAUSE_MS = 200;

/** Unsent text by topic, so that a look at another tab does not lose it. @type {Map<string, string>} */
const unsent = new Map();

/** @param {Visit} visit @param {Topic} topic */
export const produceTab = (visit, topic) => new ProduceTab(visit, topic).node;

class ProduceTab {
  /** A file is sent as its bytes, in place of the typed text. @type {File | undefined} */
  #file;
  #deletes = 0;
  #editor = lineEditor("Records");
  #preview = new Preview();
  #fileCard = h("div", { class: "file" });
  #outcome = h("div");
  #send = button("Send", () => this.#confirm(), "primary");
  #controls = h("fieldset", { class: "stack fill" });

  /** @param {Visit} visit @param {Topic} topic */
  constructor(visit, topic) {
    this.visit = visit;
    this.topic = topic.name;
    this.nextSignal = succession(visit.signal);
    this.options = new WriteOptions(topic, visit.params);
    const picker = h("input", { type: "file", hidden: true });
    picker.addEventListener("change", () => {
      this.#choose(picker.files?.[0]);
      picker.value = ""; // so that the same file, once mended, can be chosen again
    });
    const curl = curlButton(() => writeCall(this.#draft()));
    const actions = h(
      "div",
      { class: "actions" },
      button("Choose a file", () => picker.click()),
      picker,
      curl,
      this.#send,
    );
    fill(this.#controls, this.options.form, this.#editor.node, this.#fileCard, actions);
    this.#controls.addEventListener("input", () => this.#check());
    this.#editor.text.value = unsent.get(this.topic) ?? "";
    this.#editor.text.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) this.#send.click();
    });
    this.node = h(
      "div",
      { class: "produce" },
      h("div", { class: "stack" }, this.#controls, this.#outcome),
      this.#preview.node,
    );
    this.#acceptDrops();
    this.#choose(undefined);
  }

  #acceptDrops() {
    /** @param {DragEvent} event */
    const handle = (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      this.node.classList.toggle("dropping", event.type === "dragover");
      if (event.type === "drop" && !this.#controls.disabled) this.#choose(event.dataTransfer.files[0]);
    };
    for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"]))
      this.node.addEventListener(type, handle);
  }

  /** @param {File | undefined} file */
  #choose(file) {
    this.#file = file;
    this.#editor.node.hidden = Boolean(file);
    fill(this.#fileCard);
    if (file) {
      this.options.suit(file);
      const remove = button("Remove", () => this.#choose(undefined));
      fill(this.#fileCard, h("strong", {}, file.name), h("span", { class: "muted" }, size(file.size)), remove);
    }
    this.#check();
  }

  #draft() {
    const body = this.#file ?? this.#editor.text.value;
    return { topic: this.topic, type: this.options.type, query: this.options.queryFor(body), body };
  }

  /** Nothing can be sent until the preview has caught up with it. */
  async #check() {
    const signal = this.nextSignal();
    this.#send.disabled = true;
    this.#editor.text.placeholder = this.options.example;
    unsent.set(this.topic, this.#editor.text.value);
    const draft = this.#draft();
    if (draft.body !== "") await new Promise((resolve) => setTimeout(resolve, TYPING_PAUSE_MS));
    if (signal.aborted) return;
    this.visit.remember(queryOf(this.options.form));
    const verdict = await this.#preview.check(draft, signal).catch((error) => {
      if (!signal.aborted) throw error;
    });
    if (!verdict || signal.aborted) return;
    this.#editor.mark(verdict.badLine);
    this.#deletes = verdict.deletes;
    this.#send.disabled = !verdict.sendable;
    this.#send.textContent = verdict.deletes > 0 ? `Send and delete ${this.#keysAtStake()}` : "Send";
  }

  #keysAtStake() {
    return `${isUpload(this.#draft()) ? "at least " : ""}${count(this.#deletes, "key")}`;
  }

  #confirm() {
    if (!isUpload(this.#draft())) return this.#write();
    const act = async () => void this.#write();
    askTo(
      { title: "Upload all of it?", verb: "Upload", act },
      h(
        "p",
        {},
        `Only the first ${size(WHOLE_BYTES)} was checked. It deletes ${count(this.#deletes, "key")}, and the rest may delete more.`,
      ),
      h("p", { class: "muted" }, "An upload stops at the first bad line, and the lines before it stay written."),
    );
  }

  async #write() {
    const cancel = new AbortController();
    const bar = h("progress", { "aria-label": "Sent so far" });
    const amount = h("span", {}, "Sending");
    /** @param {number} sent @param {number} total */
    const onProgress = (sent, total) => {
      bar.value = sent / total;
      amount.textContent = `${size(sent)} of ${size(total)}`;
    };
    const draft = this.#draft();
    const stop = button("Cancel", () => cancel.abort());
    fill(this.#outcome, h("div", { class: "row" }, bar, amount, stop));
    this.#controls.disabled = true;
    try {
      fill(this.#outcome, this.#receipt(await write(draft, onProgress, cancel.signal)));
      if (!this.#file) this.#editor.text.value = "";
      this.#choose(undefined);
    } catch (error) {
      const stored = error instanceof Problem && error.members.acked_line;
      fill(this.#outcome, problemNotice(error, {}, stored && h("p", {}, `Lines 1 to ${number(stored)} are written.`)));
    }
    this.#controls.disabled = false;
    this.#editor.text.focus();
  }

  /** @param {import("../api/write.js").Receipt} receipt */
  #receipt({ produced, tombstones, empty_lines }) {
    return notice(
      "success",
      h(
        "p",
        {},
        `Wrote ${count(produced, "record")}`,
        tombstones > 0 && `, including ${count(tombstones, "tombstone")}`,
        empty_lines > 0 && `, and skipped ${count(empty_lines, "empty line")}`,
        ".",
      ),
      h("a", { href: `#/topics/${this.topic}/stream` }, "See the stream"),
    );
  }
}
