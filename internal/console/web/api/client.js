// Calls to the gateway. A call is plain data, so it can be sent or shown as a curl command.
import { checkUnchanged } from "./file.js";
import { parseExact } from "./json.js";
import { Problem } from "./problem.js";
import { watchdog, withRetries } from "./retry.js";
import { credential } from "./session.js";

/**
 * @typedef {object} Call
 * @property {string} path Relative to the gateway's address.
 * @property {string} [method]
 * @property {URLSearchParams} [query]
 * @property {Record<string, string>} [headers]
 * @property {string} [type] The body's Content-Type.
 * @property {string | Blob | Uint8Array<ArrayBuffer>} [body]
 */

/** Longer than the gateway waits for Kafka, so that its own reason comes first. */
export const REPLY_MS = 20_000;

const gateway = new URL("../..", import.meta.url);
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** @param {Call} call */
export const urlOf = ({ path, query }) => new URL(path + searchOf(query), gateway).href;

/** A query with its ?, in which times and offsets stay legible. @param {URLSearchParams} [query] */
export const searchOf = (query) => (query?.size ? `?${query}`.replace(/%3A|%2C/g, decodeURIComponent) : "");

/** @param {Call} call @returns {Record<string, string>} */
export function headersOf({ type, headers }) {
  const token = credential.get();
  return { ...(type && { "Content-Type": type }), ...(token && { Authorization: `Bearer ${token}` }), ...headers };
}

/** A copy of a call with some parameters set, or removed by null. @param {Call} call @param {Record<string, string | null>} changes */
export function withQuery(call, changes) {
  const query = new URLSearchParams(call.query);
  for (const [name, value] of Object.entries(changes)) {
    if (value === null) query.delete(name);
    else query.set(name, value);
  }
  return { ...call, query };
}

/** The parameters whose names match. @param {URLSearchParams} query @param {RegExp} names */
export const pick = (query, names) => new URLSearchParams([...query].filter(([name]) => names.test(name)));

/** @param {Call} call @param {AbortSignal} signal */
async function open(call, signal) {
  const { method, body } = call;
  await checkUnchanged(body);
  // With no-store, no record stays in the browser's cache on disk.
  const response = await fetch(urlOf(call), { method, body, headers: headersOf(call), signal, cache: "no-store" });
  if (response.ok) return response;
  throw Problem.ofReply(response.status, response.headers.get("Content-Type"), await response.text());
}

/** Says why a call failed. @param {unknown} error @param {Call} call */
export async function failureOf(error, { body }) {
  if (error instanceof Problem) return error;
  await checkUnchanged(body);
  return Problem.unreachable();
}

/** Sends a call once, and throws a Problem unless it succeeds in time. @param {Call} call @param {AbortSignal} signal */
export async function send(call, signal) {
  const watch = watchdog(signal);
  watch.expectWithin(REPLY_MS);
  try {
    const response = await open(call, watch.signal);
    const bytes = await response.bytes();
    return { status: response.status, headers: response.headers, bytes, text: decoder.decode(bytes) };
  } catch (error) {
    throw await failureOf(error, call);
  } finally {
    watch.close();
  }
}

/** Sends a call that is safe to repeat until it is answered. @param {Call} call @param {AbortSignal} signal */
export const ask = (call, signal) => withRetries(() => send(call, signal), signal);

/** @param {Call} call @param {AbortSignal} signal */
export const jsonOf = async (call, signal) => parseExact((await ask(call, signal)).text);

/** Long replies have news every second or two, so a longer silence is a dead connection. */
const SILENCE_MS = 8000;

/**
 * Sends a call once, and yields the whole lines of its reply as they arrive. A line ends at LF, CRLF or CR.
 * @param {Call} call @param {AbortSignal} signal @returns {AsyncGenerator<string[]>}
 */
export async function* linesOf(call, signal, firstWithinMs = REPLY_MS) {
  const watch = watchdog(signal);
  watch.expectWithin(firstWithinMs);
  try {
    const { body } = await open(call, watch.signal);
    const reader = /** @type {ReadableStream} */ (body).pipeThrough(new TextDecoderStream()).getReader();
    let [unfinished, afterCR] = ["", false];
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      watch.rest(); // whoever takes the lines may pause
      const lines = chunk.value.split(/\r\n?|\n/);
      if (afterCR && chunk.value.startsWith("\n")) lines.shift(); // the second half of a CRLF
      afterCR = chunk.value.endsWith("\r");
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop() ?? "";
      if (lines.length > 0) yield lines;
      watch.expectWithin(SILENCE_MS);
    }
  } catch (error) {
    throw await failureOf(error, call);
  } finally {
    watch.close();
  }
}
