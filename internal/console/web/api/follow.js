// Reads a stream with no gap. This is EventSource's protocol on top of fetch, because
// an EventSource can neither send a key in a header nor say why it was refused.
import { linesOf, withQuery } from "./client.js";
import { parseExact } from "./json.js";
import { Problem } from "./problem.js";
import { parseRecord } from "./record.js";
import { backOff, retryableOrThrow } from "./retry.js";
import { credential } from "./session.js";
import { NO_LIMIT, queueForConnection } from "./tabs.js";

/**
 * @typedef {import("./client.js").Call} Call
 * @typedef {{id?: string, event?: string, data: string}} ServerSentEvent
 * @typedef {{tombstones_dropped: number, filtered: number, filter_errors: number, held_back?: number}} Counts Of one connection.
 * @typedef {{type: "record", record: import("./record.js").KafkaRecord}
 *   | {type: "ready" | "checkpoint" | "synced" | "reset" | "end" | "failure", counts: Counts, stalled?: boolean}
 *   | {type: "reconnecting", problem: Problem}
 *   | {type: "queued"}} Message
 */

/** Frequent checkpoints keep the counts fresh, and show a dead connection soon. */
export const HEARTBEAT = { "heartbeat.ms": "2000" };

/**
 * Yields a stream's messages until it ends, and reconnects for as long as that may help. It throws
 * a Problem that no retry mends. To pause, stop taking messages: nothing piles up meanwhile.
 * @param {Call} call @param {AbortSignal} signal
 * @param {string} [cursor] Where to start, in place of the call's own start.
 * @returns {AsyncGenerator<Message>}
 */
export async function* follow(call, signal, cursor) {
  const place = call.query?.get("follow") === "false" ? NO_LIMIT : queueForConnection();
  try {
    for (let failures = 1; ; failures++) {
      if (!place.mayConnect()) yield { type: "queued" };
      const [connection, token] = [await place.connection(signal), credential.get()];
      let problem = Problem.unreachable();
      try {
        for await (const { id, event, data } of connect(call, connection, cursor)) {
          signal.throwIfAborted();
          if (event !== "failure") cursor = id ?? cursor; // a failure's id may say that the stream is over for good
          if (!event) {
            yield { type: "record", record: parseRecord(data) };
            continue;
          }
          const { problem: failure, stalled, ...counts } = parseExact(data);
          yield { type: counts.event, counts, stalled };
          if (failure) throw new Problem(failure);
          if (event === "end") return;
          if (event === "checkpoint") failures = 1;
        }
      } catch (error) {
        signal.throwIfAborted();
        if (connection.aborted) continue;
        problem = retryableOrThrow(error);
      }
      yield { type: "reconnecting", problem };
      await backOff(problem, failures, token, signal);
    }
  } finally {
    place.leave();
  }
}

const LINES_AT_ONCE = 1200;

/**
 * Yields the server-sent events of one connection, as section 9.2.6 of the HTML standard reads them.
 * Amid a backlog it lets the browser paint and take input.
 * @param {Call} call @param {AbortSignal} signal @param {string} [cursor]
 * @returns {AsyncGenerator<ServerSentEvent>}
 */
async function* connect(call, signal, cursor) {
  /** @type {Partial<ServerSentEvent>} */
  let fields = {};
  for await (const lines of linesOf(resumed(withQuery(call, HEARTBEAT), cursor), signal)) {
    for (const [i, line] of lines.entries()) {
      const due = i % LINES_AT_ONCE === LINES_AT_ONCE - 1 && !document.hidden; // a hidden tab's timers crawl
      if (due) await new Promise((resolve) => setTimeout(resolve));
      if (line !== "") {
        addField(fields, line);
        continue;
      }
      const { id, event, data } = fields;
      fields = {};
      // A copy, since a substring would keep its whole chunk in memory.
      if (data !== undefined) yield { id, event, data: structuredClone(data) };
    }
  }
}

/** A comment is a field with no name. @param {Partial<ServerSentEvent>} fields @param {string} line */
function addField(fields, line) {
  const [name] = line.split(":", 1);
  const value = line.slice(name.length + (line[name.length + 1] === " " ? 2 : 1));
  if (name === "data") fields.data = fields.data === undefined ? value : `${fields.data}\n${value}`;
  else if (name === "id" || name === "event") fields[name] = value;
}

/** A longer cursor goes in a body, since proxies limit the size of headers and URLs. */
const LONGEST_IN_HEADER = 3000;

/** @param {Call} call @param {string} [cursor] @returns {Call} */
function resumed(call, cursor) {
  const headers = { Accept: "text/event-stream" };
  const from = cursor ?? call.query?.get("from") ?? "";
  if (from.length <= LONGEST_IN_HEADER) {
    return { ...call, headers: { ...headers, ...(cursor && { "Last-Event-ID": cursor }) } };
  }
  const { query } = withQuery(call, { from: null, last: null });
  const body = JSON.stringify({ from });
  return { method: "POST", path: `${call.path}/read`, query, headers, type: "application/json", body };
}
