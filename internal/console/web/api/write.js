// Writes that are stored once, however often they are sent.
import { failureOf, headersOf, REPLY_MS, urlOf } from "./client.js";
import { checkUnchanged } from "./file.js";
import { parseExact } from "./json.js";
import { hasCode, Problem } from "./problem.js";
import { watchdog, withRetries } from "./retry.js";
import { session } from "./session.js";

/** @typedef {import("./client.js").Call} Call @typedef {(done: number, total: number) => void} OnProgress */

/** About two minutes, by when Kafka has aborted the transaction of a replica that died. */
const MOST_ATTEMPTS = 28;
/** A gateway that slows an upload down may take this long over what the sockets hold. */
const UPLOAD_SILENCE_MS = 120_000;

/** crypto.randomUUID would need HTTPS. */
export const newIdempotencyKey = () => crypto.getRandomValues(new BigUint64Array(2)).join("-");

/** Whether the gateway honours an Idempotency-Key. */
export const remembersKeys = () => session.caller?.idempotency_window_ms !== 0;

/** @param {Call} call @param {string | undefined} key @returns {Call} */
export const withKey = (call, key) =>
  key && remembersKeys() ? { ...call, headers: { ...call.headers, "Idempotency-Key": key } } : call;

/** Whether a write may have been refused only for its key or its condition. @param {unknown} error */
export const needsTransactions = (error) =>
  hasCode(error, "transactions_unavailable", "receipts_unusable", "kafka_denied");

/** A write that got no answer, and may be stored. */
class Unconfirmed extends Error {
  /** @param {string} reason @param {boolean} repeatable */
  constructor(reason, repeatable) {
    const advice = repeatable
      ? "It is safe to send again, and will be stored once."
      : "Look at the topic before you send it again, or it may be stored twice.";
    super(`The write is not confirmed: ${reason}. ${advice}`);
  }
}

/**
 * Sends a write and, if it has an Idempotency-Key, repeats it until it is answered.
 * @template T @param {Call} call @param {AbortSignal} signal
 * @param {(call: Call) => Promise<T>} [attempt] @returns {Promise<T>}
 */
export async function write(call, signal, attempt = (it) => transmit(it, signal).then(parseExact)) {
  const repeatable = Boolean(call.headers?.["Idempotency-Key"]);
  try {
    return await withRetries(() => attempt(call), signal, repeatable ? MOST_ATTEMPTS : 1);
  } catch (error) {
    if (signal.aborted) throw new Unconfirmed("it was cancelled before the gateway answered", repeatable);
    throw error instanceof Problem && error.isTransient ? new Unconfirmed(error.message, repeatable) : error;
  }
}

/**
 * Sends a call once. Only XMLHttpRequest reports how much of a body has gone; it reads a file piece by piece.
 * @param {Call} call @param {AbortSignal} signal @param {OnProgress} [onProgress] @returns {Promise<string>}
 */
export async function transmit(call, signal, onProgress) {
  await checkUnchanged(call.body);
  const [request, watch] = [new XMLHttpRequest(), watchdog(signal)];
  const expectMore = () => watch.expectWithin(call.path.endsWith("/stream") ? UPLOAD_SILENCE_MS : REPLY_MS);
  watch.signal.throwIfAborted();
  request.open(call.method ?? "POST", urlOf(call));
  for (const [name, value] of Object.entries(headersOf(call))) request.setRequestHeader(name, value);
  request.onprogress = expectMore;
  request.upload.onprogress = ({ loaded, total }) => {
    expectMore();
    onProgress?.(loaded, total);
  };
  watch.signal.onabort = () => request.abort();
  await new Promise((resolve) => {
    request.onloadend = resolve;
    expectMore();
    request.send(call.body);
  });
  const { status, responseText } = request;
  const type = request.getResponseHeader("Content-Type");
  watch.close();
  if (status === 200) return responseText;
  throw status === 0 ? await failureOf(null, call) : Problem.ofReply(status, type, responseText);
}
