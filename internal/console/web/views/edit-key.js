// Adding, editing and deleting one key. Each writes only over the version that its dialog shows.
import { withQuery } from "../api/client.js";
import { isAmbiguous, readKey, readStoredKey, writeKeyCall } from "../api/keys.js";
import { hasCode } from "../api/problem.js";
import { base64Of, bytesOf } from "../api/record.js";
import { newIdempotencyKey, withKey, write } from "../api/write.js";
import { TOMBSTONE } from "../ui/datum.js";
import { part } from "../ui/detail.js";
import { askTo } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { checkbox, field, input, select } from "../ui/form.js";
import { notice } from "../ui/notice.js";
import { writeProblem } from "./write-outcome.js";

/**
 * @typedef {import("../api/record.js").KafkaRecord} KafkaRecord @typedef {import("../api/record.js").Bytes} Bytes
 * @typedef {import("../api/keys.js").Version} Version
 *
 * @typedef {object} Target
 * @property {import("../api/topics.js").Topic} topic
 * @property {URLSearchParams} formats
 * @property {(key: Bytes) => number[]} partitionsOf Those in which the table has the key.
 * @property {(key: Bytes) => unknown} onWritten
 */

const NOTES = {
  crlf: "This value's lines end in CRLF, and so will those that you add.",
  base64: "This value is shown in base64, since a text field would change its line breaks.",
  original:
    "The stored bytes may hold more than this JSON shows, such as a field that the schema lacks. An edit stores only the JSON.",
};

/** A table has no row without a key. @param {KafkaRecord} row */
const keyOf = (row) => /** @type {Bytes} */ (row.key);

/** @param {Target} target @param {KafkaRecord} row */
export const deleteKey = (target, row) => confirmWrite(target, keyOf(row), null, row);

/** Edits a row's value and keeps its headers, or adds a key. @param {Target} target @param {KafkaRecord} [row] */
export function editKey(target, row) {
  const { start, lineBreak, note } = editable(row?.value);
  const key = input({ required: true, autofocus: true });
  const value = h("textarea", { rows: 8, spellcheck: "false", autofocus: Boolean(row) }, start?.text);
  /** @type {Record<string, string>} */
  const forms = usesSchema(target, "value") ? { schema: "JSON, for the schema" } : { text: "Text or JSON" };
  const form = select({ ...forms, base64: "Base64, for binary" }, start?.form);

  async function review() {
    /** @type {Bytes} */
    const typedKey = { form: usesSchema(target, "key") ? "schema" : "text", text: key.value };
    const text = value.value.replaceAll("\n", lineBreak);
    if (start?.original && text === start.text)
      throw new Error("The value is unchanged, so it is left as it is stored.");
    const typedValue = checked({ ...start, form: /** @type {Bytes["form"]} */ (form.value), text });
    confirmWrite(target, row ? keyOf(row) : typedKey, typedValue, row, () => dialog.close());
    return false;
  }

  const { dialog } = askTo(
    { title: row ? "Edit a value" : "Add a key", verb: "Review", act: review },
    row ? part("Key", row.key) : field("Key", key),
    field("Value", value),
    note && notice("info", note),
    field("Written as", form),
  );
}

/** A text field turns every line break into LF, so this says how to edit a value and keep its own. @param {Bytes | null} [value] */
function editable(value) {
  if (!value?.text.includes("\r")) return { start: value, lineBreak: "\n", note: value?.original && NOTES.original };
  if (!/\r(?!\n)|(?<!\r)\n/.test(value.text)) return { start: value, lineBreak: "\r\n", note: NOTES.crlf };
  /** @type {Bytes} */
  const start = { form: "base64", text: base64Of(bytesOf(value)) };
  return { start, lineBreak: "\n", note: NOTES.base64 };
}

/** @param {Target} target @param {"key" | "value"} name */
const usesSchema = ({ topic, formats }, name) =>
  (formats.get(`${name}.format`) ?? topic[`${name}_format`]) === "schema";

/** @param {Bytes} value @returns {Bytes} */
function checked({ error: _, ...value }) {
  if (value.form === "schema" && value.text.trim() === "null") {
    throw new Error("Under a schema, null is a value like any other. To write a tombstone, use Delete.");
  }
  try {
    return value.form === "base64" ? { ...value, text: btoa(atob(value.text)) } : value;
  } catch {
    throw new Error("The value is not base64. Mend it, or change “Written as”.");
  }
}

/**
 * Shows the key as it is now beside what it will be, and again whenever another writer gets there first.
 * @param {Target} target @param {Bytes} key @param {Bytes | null} value
 * @param {KafkaRecord} [row] What the user began from. @param {() => void} [then]
 */
function confirmWrite(target, key, value, row, then) {
  const { topic, formats } = target;
  const partitions = target.partitionsOf(key);
  const [verb, before] = [value ? "Write" : "Write the tombstone", h("div", { class: "stack" })];
  const oneRow =
    !value &&
    partitions.length > 1 &&
    checkbox(`Only in partition ${row?.partition}, with no check for a newer value`, {});
  /** Undefined until it has been read. @type {Version | null | undefined} */
  let current;
  let idempotencyKey = "";

  /** @param {AbortSignal} signal */
  async function refresh(signal) {
    let found = await readKey(topic, key, formats, signal);
    if (row && !isVersionOf(row, found) && isAmbiguous(topic, key)) {
      key = { ...key, original: await readStoredKey(topic, row, signal) };
      found = await readKey(topic, key, formats, signal);
    }
    const isOlderCopy = partitions.length > 1 && found?.partition !== row?.partition;
    if (value && row && found && isOlderCopy) {
      throw new Error(`The key's latest value is in partition ${found.partition}. Edit that row, or delete this copy.`);
    }
    current = found;
    idempotencyKey = newIdempotencyKey();
    const conflict = !(found && row && isOlderCopy) && conflictOf(row, found);
    fill(
      before,
      conflict && notice("warning", conflict),
      partitions.length > 1 && notice("info", `This key is alive in partitions ${partitions.join(", ")}.`),
      found && part("Before", found.value, TOMBSTONE),
    );
    submit.textContent = conflict ? `${verb} anyway` : verb;
    return false;
  }

  /** @returns {import("../api/client.js").Call} */
  function call() {
    const conditional = writeKeyCall(topic, key, value, current ?? null);
    if (!dialog.querySelector("input:checked")) return conditional;
    return withQuery({ ...conditional, headers: {} }, { partition: String(row?.partition) });
  }

  /** @param {AbortSignal} signal */
  async function act(signal, guarded = true) {
    if (current === undefined) return refresh(signal);
    try {
      await write(guarded ? withKey(call(), idempotencyKey) : { ...call(), headers: {} }, signal);
    } catch (error) {
      if (hasCode(error, "precondition_failed")) return refresh(signal);
      throw error;
    }
    dialog.close();
    then?.();
    target.onWritten(key);
  }

  /** @param {unknown} error @returns {HTMLElement} */
  const explain = (error) => writeProblem(error, () => run((signal) => act(signal, false)));
  const title = value ? "Write this value?" : "Delete this key?";
  const { dialog, submit, run } = askTo(
    { title, verb, danger: !value, call, act, explain },
    part("Key", key),
    before,
    value ? part("After", value) : h("p", { class: "muted" }, "This writes a null value wherever the key is alive."),
    oneRow,
  );
  submit.focus();
  run(refresh);
}

/** @param {KafkaRecord | undefined} row @param {Version | null} now */
function conflictOf(row, now) {
  if (!row) return now && "This key already has a value, which would be replaced.";
  if (!now) return "This key has been deleted since you opened it.";
  if (now.partition !== row.partition) {
    return `The key's latest value is in partition ${now.partition}, and is not the row that you opened. “Before” is that value.`;
  }
  return !isVersionOf(row, now) && "Another writer has changed this key since you opened it. “Before” is their value.";
}

/** @param {KafkaRecord} row @param {Version | null} version */
const isVersionOf = (row, version) => version?.partition === row.partition && version.offset === row.offset;
