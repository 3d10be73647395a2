// Erasing a list of keys.
import { linesOf, withQuery } from "./client.js";
import { Problem } from "./problem.js";

/**
 * @typedef {object} Erasure
 * @property {number} listed
 * @property {number} alive
 * @property {number} produced
 * @property {number} in_log
 * @property {number} not_found
 * @property {string[]} not_found_keys
 * @property {string} cleanup_policy
 */

/** No event comes until the list has been sent. */
const SENDING_MS = 120_000;

/**
 * Sends an erasure or its dry run once. Its progress is in offsets read.
 * @param {import("./client.js").Call} call @param {AbortSignal} signal
 * @param {import("./write.js").OnProgress} onProgress @returns {Promise<Erasure>}
 */
export async function sendErasure(call, signal, onProgress) {
  let total = 0;
  for await (const lines of linesOf(withQuery(call, { progress: "true" }), signal, SENDING_MS)) {
    const { event, problem, remaining = 0, ...erasure } = JSON.parse(lines[lines.length - 1]);
    if (problem) throw new Problem(problem);
    if (event === "end") return erasure;
    total = Math.max(total, remaining);
    onProgress(total - remaining, total);
  }
  throw Problem.unreachable();
}
