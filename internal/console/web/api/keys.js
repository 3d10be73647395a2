// One key: its current version, and writes that succeed only against that version.
import { ask, withQuery } from "./client.js";
import { hasCode } from "./problem.js";
import { base64Of, bytesOf, parseRecords } from "./record.js";
import { spanOf, topicPath } from "./topics.js";

/**
 * @typedef {import("./client.js").Call} Call @typedef {import("./record.js").Bytes} Bytes
 * @typedef {import("./topics.js").Topic} Topic
 * @typedef {{etag: string, partition: number, offset: string, value: Bytes}} Version
 */

/** Browsers and proxies rewrite dots and slashes in a path, so other keys go in base64. */
const SAFE_IN_PATH = /^[\w@:-][\w@:.-]*$/;

/** @param {Topic} topic @param {Bytes} key @returns {Call} */
function keyCall(topic, key) {
  if (key.inHeader && topic.key_format === "schema" && topic.settings["key.schema.location"] !== "header") {
    throw new Error(
      "This key's schema id is in a header. The operator must set key.schema.location for the topic first.",
    );
  }
  const asText = key.form === "schema" ? !key.original : key.form === "text" && SAFE_IN_PATH.test(key.text);
  const text = key.text.replace(/^\.\.?$/, '"$&"'); // as JSON, which a browser does not take out of a path
  const name = asText ? text : (key.original ?? base64Of(bytesOf(key)));
  const path = topicPath(topic.name, "keys", encodeURIComponent(name));
  return withQuery({ path }, asText ? encodingOf(topic, "key", key) : { "key.format": "base64" });
}

/** Whether the operator has chosen one version of a part's schema. @param {Topic} topic @param {"key" | "value"} part */
const isPinned = ({ settings }, part) => Boolean(settings[`${part}.version`] || settings[`${part}.schema.id`]);

/** Whether the operator's choice of schema could make another key of this one's JSON. @param {Topic} topic @param {Bytes} key */
export const isAmbiguous = (topic, { form, original, inHeader }) =>
  form === "schema" && !original && !inHeader && (isPinned(topic, "key") || "key.message" in topic.settings);

/**
 * The bytes of a record's key in base64, unless the record has left the log.
 * @param {Topic} topic @param {import("./record.js").KafkaRecord} record @param {AbortSignal} signal
 */
export async function readStoredKey(topic, record, signal) {
  const query = new URLSearchParams({ ...spanOf(record), "key.format": "base64" });
  const { text } = await ask({ path: topicPath(topic.name, "records"), query }, signal);
  return parseRecords(text)[0]?.key?.text;
}

/**
 * Keeps the schema that a part was read with, unless the operator has chosen one.
 * @param {Topic} topic @param {"key" | "value"} part @param {Bytes} bytes @returns {Record<string, string | null>}
 */
function encodingOf(topic, part, { form, schemaId, message, inHeader }) {
  if (form !== "schema" || isPinned(topic, part)) return {};
  const { settings } = topic;
  return {
    [`${part}.format`]: "schema",
    [`${part}.schema.id`]: schemaId ?? null,
    [`${part}.message`]: settings[`${part}.message`] ? null : (message ?? null),
    [`${part}.schema.location`]: inHeader && !settings[`${part}.schema.location`] ? "header" : null,
  };
}

/**
 * Returns the key's version, or null if it is not alive.
 * @param {Topic} topic @param {Bytes} key @param {URLSearchParams} formats @param {AbortSignal} signal
 * @returns {Promise<Version | null>}
 */
export async function readKey(topic, key, formats, signal) {
  try {
    const decoded = formats.get("value.format") === "schema" ? "schema" : null;
    const { headers, bytes, text } = await ask(withQuery(keyCall(topic, key), { "value.format": decoded }), signal);
    const form = headers.get("Content-Type") === "application/json" ? "schema" : "text";
    return {
      // A proxy that compresses makes a tag weak, and If-Match takes only strong ones.
      etag: (headers.get("ETag") ?? "").replace(/^W\//, ""),
      partition: Number(headers.get("Record-Partition")),
      offset: headers.get("Record-Offset") ?? "",
      value: text.includes("\uFFFD") ? { form: "base64", text: base64Of(bytes) } : { form, text },
    };
  } catch (error) {
    if (hasCode(error, "key_not_found", "key_deleted")) return null;
    throw error;
  }
}

/** @param {Topic} topic @param {Bytes} key @param {Bytes | null} value @param {Version | null} over @returns {Call} */
export function writeKeyCall(topic, key, value, over) {
  /** @type {Record<string, string>} */
  const headers = over ? { "If-Match": over.etag } : { "If-None-Match": "*" };
  // By default a write looks for its key's row only on a compacted topic.
  const call = withQuery({ ...keyCall(topic, key), headers }, { partition: "alive" });
  if (value === null) return { ...call, method: "DELETE" };
  const body = value.form === "base64" ? bytesOf(value) : value.text;
  const options = { ...encodingOf(topic, "value", value), "keep.headers": over && "true" };
  return withQuery({ ...call, method: "PUT", type: "application/octet-stream", body }, options);
}
