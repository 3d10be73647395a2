// Bodies of records, and the gateway's dry runs of them.
import { jsonOf, pick, withQuery } from "./client.js";
import { parseExact } from "./json.js";
import { Problem } from "./problem.js";
import { parseRecords } from "./record.js";
import { withRetries } from "./retry.js";
import { topicPath } from "./topics.js";
import { transmit } from "./write.js";

/**
 * @typedef {import("./client.js").Call} Call
 * @typedef {{topic: string, query: URLSearchParams, type: string, body: string | Blob}} Body
 * @typedef {{produced: number, tombstones: number, empty_lines: number, acked_line?: number, skipped_lines?: number}} Receipt
 *
 * @typedef {object} DryRun
 * @property {import("./record.js").KafkaRecord[]} records Of an upload, only the first.
 * @property {number} count Of all the records, or of those before the problem.
 * @property {number} tombstones
 * @property {Problem} [problem]
 */

/** A longer body of lines is uploaded to /stream. */
const WHOLE_BYTES = 1 << 20;

/** @param {string} type */
const hasLines = (type) => type.startsWith("text/") || type === "application/x-ndjson";

/** @param {Body} body */
export const isUpload = ({ type, body, query }) =>
  hasLines(type) && !query.has("atomic") && new Blob([body]).size > WHOLE_BYTES;

/** @param {Body} body @returns {Call} */
export const produceCall = (body, route = isUpload(body) ? "stream" : "records") => ({
  ...body,
  method: "POST",
  path: topicPath(body.topic, route),
});

/** @param {Body} body @param {AbortSignal} signal @param {import("./write.js").OnProgress} onProgress */
export async function dryRun(body, signal, onProgress) {
  const result = await dryRunOf(produceCall(body), signal, onProgress);
  if (!result.problem?.members.line || isUpload(body) || !hasLines(body.type)) return result;
  // Only an upload's dry run shows the records before a bad line.
  return { ...(await dryRunOfStart(body, signal)), problem: result.problem };
}

/** A quick look at an upload. Its last line may be cut short. @param {Body} body @param {AbortSignal} signal */
export const dryRunOfStart = (body, signal) =>
  dryRunOf(withQuery(produceCall({ ...body, body: startOf(body.body) }, "stream"), { atomic: null }), signal);

/** @param {string | Blob} body */
const startOf = (body) => new Blob([body]).slice(0, WHOLE_BYTES);

/**
 * @param {Call} call @param {AbortSignal} signal @param {import("./write.js").OnProgress} [onProgress]
 * @returns {Promise<DryRun>}
 */
async function dryRunOf(call, signal, onProgress) {
  const attempt = () => transmit(withQuery(call, { dry_run: "true" }), signal, onProgress);
  const reply = await withRetries(attempt, signal).catch((error) => {
    if (error instanceof Problem) return error;
    throw error;
  });
  const [json, problem] = reply instanceof Problem ? [reply.json, reply] : [reply];
  const [records, { checked, tombstones = 0 }] = [parseRecords(json), parseExact(json)];
  return { records, count: checked ?? records.length, tombstones, problem };
}

/** The names in a table's header. @param {Body} table @param {AbortSignal} signal @returns {Promise<string[]>} */
export async function columnsOf({ topic, query, body }, signal) {
  const reading = pick(query, /^(charset|csv\.separator)$/);
  const call = produceCall({ topic, query: reading, type: "text/csv", body: startOf(body) }, "columns");
  return (await jsonOf(call, signal)).columns;
}

/** What is stored under an idempotency key. @param {string} topic @param {string} key @param {AbortSignal} signal @returns {Promise<Receipt>} */
export const storedUnder = (topic, key, signal) => jsonOf({ path: topicPath(topic, "receipts", key) }, signal);
