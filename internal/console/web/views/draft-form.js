// The part of a draft that the user edits: its options, and its text or a file that is chosen or dropped.
import { noteChosen } from "../api/file.js";
import { columnsOf } from "../api/produce.js";
import { sleep } from "../api/retry.js";
import { draftEvents } from "../state/draft.js";
import { button, fill, h, refill } from "../ui/dom.js";
import { lineEditor } from "../ui/editor.js";
import { controlsOf, field, input, labels, select } from "../ui/form.js";
import { size } from "../ui/format.js";

/**
 * @typedef {Record<string, string>} Options By the names of their fields. A blank one is turned off.
 * @typedef {import("../ui/dom.js").Child} Child
 *
 * @typedef {object} Kind What a draft is of.
 * @property {string} label Of its text.
 * @property {Record<string, {label: string, type: string, example: string}>} formats
 * @property {Options} defaults What the topic's settings make of the fields.
 * @property {Options} first What a new draft has beyond those, unless the URL has options.
 * @property {(options: Options, columns: string[]) => [shown: Child[], folded: HTMLElement]} fields
 * @property {(options: Options) => URLSearchParams} query Takes just the options that have a field.
 * @property {(file: File) => Options} optionsForFile The options that a file's name calls for.
 */

const TYPING_PAUSE_MS = 200;

export class DraftForm {
  /** The header of a table. @type {string[]} */
  #columns = [];
  #fields = h("div", { class: "fields" });
  #folded = h("div");
  #fileCard = h("div", { class: "file" });
  #picker = h("input", { type: "file", hidden: true });

  /**
   * @param {import("../app.js").Visit} visit @param {import("../state/draft.js").Draft<any>} draft @param {Kind} kind
   * @param {() => void} onEdit @param {Child[]} actions
   */
  constructor(visit, draft, kind, onEdit, ...actions) {
    this.visit = visit;
    this.draft = draft;
    this.kind = kind;
    this.onEdit = onEdit;
    this.editor = lineEditor(kind.label);
    // Under other options the same text would be other records, so a link changes only those of an empty draft.
    if (!draft.options || (draft.isEmpty && !draft.unconfirmed && visit.params.size > 0)) {
      const given = visit.params.size > 0 ? Object.fromEntries(visit.params) : kind.first;
      const format = Object.hasOwn(kind.formats, given.format) ? given.format : "lines";
      draft.update({ options: { ...kind.defaults, ...given, format } });
    }
    const formats = Object.entries(kind.formats).map(([name, { label }]) => [name, label]);
    this.format = select(Object.fromEntries(formats), this.options.format, "format");
    const formatField = field("Format", this.format, "short");
    const listeners = {
      oninput: (/** @type {Event} */ event) => this.#read(event),
      onsubmit: (/** @type {Event} */ event) => event.preventDefault(),
    };
    this.form = h(
      "form",
      { class: "options", ...listeners },
      h("div", { class: "fields" }, formatField, this.#fields),
      this.#folded,
    );
    const choose = button("Choose a file", () => this.#picker.click());
    const row = h("div", { class: "actions" }, choose, this.#picker, ...actions);
    this.node = h("fieldset", { class: "stack fill" }, this.form, this.editor.node, this.#fileCard, row);

    this.editor.text.addEventListener("input", () => this.#edit({ text: this.editor.text.value }));
    this.#picker.addEventListener("change", () => {
      this.#choose(this.#picker.files?.[0]);
      this.#picker.value = ""; // so that the same file, once mended, can be chosen again
    });
    for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
      addEventListener(type, (event) => this.#drag(event), { signal: visit.signal });
    }
    draftEvents.addEventListener("change", () => this.#drawBody(), { signal: visit.signal });
    this.#drawFields();
    this.#drawBody();
    this.#remember();
  }

  get options() {
    return this.draft.options ?? {};
  }

  /** @returns {import("../api/produce.js").Body} */
  get body() {
    const { topic, body, file } = this.draft;
    const query = this.kind.query({ ...this.#values(), ...(!file && { charset: "" }) }); // typed text is always UTF-8
    return { topic, body, query, type: this.kind.formats[this.options.format].type };
  }

  /** Waits for a pause in the typing, and then offers a table's columns, since its header may have changed. @param {AbortSignal} signal */
  async findColumns(signal) {
    await sleep(TYPING_PAUSE_MS, signal);
    const wanted = this.options.format === "csv" && !this.draft.isEmpty;
    // The check that follows meets the same fault, and says on which line.
    const columns = wanted ? await columnsOf(this.body, signal).catch(() => []) : [];
    if (signal.aborted || JSON.stringify(columns) === JSON.stringify(this.#columns)) return;
    this.#columns = columns;
    this.#drawFields();
  }

  /** @returns {Options} */
  #values() {
    return Object.fromEntries(
      controlsOf(this.form).map(({ name, type, checked, value }) => [
        name,
        type === "checkbox" && !checked ? "" : value,
      ]),
    );
  }

  /** @param {Event} event */
  #read({ target }) {
    this.draft.update({ options: { ...this.options, ...this.#values() } });
    if (target === this.format) this.#drawFields();
    this.#edit({});
  }

  /** @param {File | undefined} file */
  #choose(file) {
    // A file that is chosen again, to go on with its upload, must keep its options.
    const again = file?.name === (this.draft.unconfirmed?.file ?? this.draft.file?.name);
    if (file && !again) this.draft.update({ options: { ...this.options, ...this.kind.optionsForFile(file) } });
    if (file) noteChosen(file);
    this.draft.update({ file });
    this.#drawFields();
    this.#edit({});
    if (!file) this.editor.text.focus();
  }

  /** @param {DragEvent} event */
  #drag(event) {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault(); // or the browser would leave the page for the file
    // A dialog asks about the draft as it was checked, so the draft must not change behind it.
    if (this.draft.running || document.querySelector("dialog[open]")) return;
    this.node.classList.toggle("dropping", event.type === "dragover");
    if (event.type === "drop") this.#choose(event.dataTransfer.files[0]);
  }

  /** @param {{text?: string}} changes */
  #edit(changes) {
    this.draft.update({ ...changes, result: undefined, error: undefined });
    this.#remember();
    this.onEdit();
  }

  #remember() {
    const changed = Object.entries(this.#values()).filter(
      ([name, value]) => value !== (this.kind.defaults[name] ?? ""),
    );
    this.visit.remember(new URLSearchParams(changed));
  }

  #drawFields() {
    const focused = this.form.querySelector(":focus")?.getAttribute("name");
    const wasOpen = this.#folded.querySelector("details")?.open;
    labels.clear(); // those of another format's fields
    const [shown, folded] = this.kind.fields(this.options, this.#columns);
    if (wasOpen) folded.setAttribute("open", "");
    this.format.value = this.options.format;
    this.editor.text.placeholder = this.kind.formats[this.options.format].example;
    fill(this.#fields, ...shown);
    fill(this.#folded, folded);
    const control = controlsOf(this.form).find(({ name }) => name === focused);
    control?.focus();
    if (control?.type === "text") control.selectionStart = control.value.length;
  }

  #drawBody() {
    const { text, file, running } = this.draft;
    this.node.disabled = Boolean(running);
    this.editor.node.hidden = Boolean(file);
    if (this.editor.text.value !== text) {
      this.editor.text.value = text;
      this.editor.mark();
    }
    const remove = button("Remove", () => this.#choose(undefined));
    const card = file ? [h("strong", {}, file.name), h("span", { class: "muted" }, size(file.size)), remove] : [];
    refill(this.#fileCard, ...card);
  }
}

/**
 * A choice among a table's columns. The gateway matches names in any case.
 * @param {string} label @param {string} name @param {string | undefined} none @param {Options} options @param {string[]} columns
 */
export function columnField(label, name, none, options, columns) {
  const chosen = options[name] ?? "";
  if (columns.length === 1) {
    // With one column nothing tells a title from the header, so another name can be typed.
    const typed = field(label, input({ name, value: chosen, list: name, placeholder: none }));
    return h("div", { class: "fields" }, typed, h("datalist", { id: name }, h("option", { value: columns[0] })));
  }
  const match = columns.find((column) => column.toLowerCase() === chosen.toLowerCase()) ?? chosen;
  const names = [...new Set([...columns, match])].filter(Boolean);
  const control = select(none === undefined ? {} : { "": none }, match, name);
  control.append(...names.map((column) => h("option", { value: column, selected: column === match }, column)));
  return field(label, control);
}
