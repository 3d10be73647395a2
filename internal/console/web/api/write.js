// Writing records: a dry run first, then the write itself, with progress.
import { headersOf, Problem, textOf, urlOf } from "./client.js";
import { parseExact } from "./json.js";
import { parseRecords } from "./record.js";
import { topicPath } from "./topics.js";

/**
 * @typedef {{topic: string, query: URLSearchParams, type: string, body: string | File}} Draft
 * @typedef {{produced: number, tombstones: number, empty_lines: number}} Receipt
 * @typedef {import("./record.js").KafkaRecord} KafkaRecord
 */

/** A longer body of lines is uploaded to /stream, and only this much of it gets a dry run. */
export const WHOLE_BYTES = 1 << 20;

/** @param {Draft} draft */
export const isUpload = ({ type, body, query }) =>
  type !== "application/json" && !query.has("atomic") && new Blob([body]).size > WHOLE_BYTES;

/** @param {Draft} draft @returns {import("./client.js").Call} */
export const writeCall = (draft) => ({
  ...draft,
  method: "POST",
  path: topicPath(draft.topic, isUpload(draft) ? "stream" : "records"),
});

/**
 * Returns the records that a draft would write; for an upload, those of its first lines.
 * @param {Draft} draft @param {AbortSignal} [signal] @returns {Promise<KafkaRecord[]>}
 */
export async function dryRun(draft, signal) {
  if (!isUpload(draft)) return check(draft, signal);
  return dryRunLines(draft, (await firstLines(draft)).slice(0, -1), signal); // the last may be cut short
}

/** A dry run of some of a draft's lines. @param {Draft} draft @param {string[]} lines @param {AbortSignal} [signal] */
export async function dryRunLines(draft, lines, signal) {
  const query = new URLSearchParams(draft.query);
  query.set("charset", "utf-8");
  return lines.length > 0 ? check({ ...draft, query, body: `${lines.join("\n")}\n` }, signal) : [];
}

/** @param {Draft} draft @param {AbortSignal} [signal] */
async function check(draft, signal) {
  const query = new URLSearchParams([...draft.query, ["dry_run", "true"]]);
  return parseRecords(
    await textOf({ ...draft, query, method: "POST", path: topicPath(draft.topic, "records") }, signal),
  );
}

/**
 * Reads the start of a body. A FileReader heeds a byte-order mark, as the gateway does; Blob.text does not.
 * @param {Draft} draft @returns {Promise<string[]>}
 */
export function firstLines({ body, query }) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(/\r\n|\r|\n/));
    reader.onerror = () => reject(reader.error);
    reader.readAsText(new Blob([body]).slice(0, WHOLE_BYTES), query.get("charset") ?? "utf-8");
  });
}

/**
 * Writes a draft. Only XMLHttpRequest reports how much of a body has gone; it reads a file piece by piece.
 * @param {Draft} draft @param {(sent: number, total: number) => void} onProgress @param {AbortSignal} signal
 * @returns {Promise<Receipt>}
 */
export function write(draft, onProgress, signal) {
  return new Promise((resolve, reject) => {
    const call = writeCall(draft);
    const request = new XMLHttpRequest();
    request.open("POST", urlOf(call));
    for (const [name, value] of Object.entries(headersOf(call))) request.setRequestHeader(name, value);
    request.upload.onprogress = ({ loaded, total }) => onProgress(loaded, total);
    request.onload = () => {
      if (request.status === 200) resolve(parseExact(request.responseText));
      else reject(Problem.ofReply(request.status, request.getResponseHeader("Content-Type"), request.responseText));
    };
    request.onerror = () => reject(new Error("the connection failed, so some of the records may have been written"));
    request.onabort = () => reject(new Error("cancelled; records that had already been sent may have been written"));
    signal.addEventListener("abort", () => request.abort());
    request.send(call.body);
  });
}
