// Records as a file that posts back, and the reads that give the same records again.
import { linesOf, withQuery } from "./client.js";
import { HEARTBEAT } from "./follow.js";
import { Problem } from "./problem.js";
import { formatOffsets, PARTITIONS_AT_ONCE } from "./topics.js";

/** @typedef {import("./client.js").Call} Call @typedef {import("./record.js").KafkaRecord} KafkaRecord */

/** A tombstone must follow the value that it deletes, whatever order the screen has. @param {KafkaRecord[]} records */
const inLogOrder = (records) =>
  records.toSorted((a, b) => Number(a.partition) - Number(b.partition) || Number(BigInt(a.offset) - BigInt(b.offset)));

/** @param {KafkaRecord[]} records */
export const fileOfRecords = (records) => new Blob(inLogOrder(records).map(({ json }) => `${json}\n`));

/**
 * Reads that give just these records and end. They must be all that the call gave between their offsets.
 * @param {Call} call @param {KafkaRecord[]} records @returns {Call[]}
 */
export function callsForRecords(call, records) {
  const partitions = [...Map.groupBy(inLogOrder(records), ({ partition }) => Number(partition))];
  const tombstones = call.query?.get("tombstones") === "pass" ? "pass" : "ignore"; // or it would fail at one that was skipped
  const calls = [];
  while (partitions.length > 0) {
    const some = partitions.splice(0, PARTITIONS_AT_ONCE);
    const from = formatOffsets(some.map(([partition, rows]) => [partition, BigInt(rows[0].offset)]));
    const until = formatOffsets(
      some.map(([partition, rows]) => [partition, BigInt(rows[rows.length - 1].offset) + 1n]),
    );
    calls.push(
      withQuery(call, { from, until, tombstones, follow: "false", last: null, limit: null, partitions: null }),
    );
  }
  return calls;
}

/** With its events, a file shows whether it is whole. @param {Call} call */
export const wholeCall = (call) => withQuery(call, { follow: "false", events: "true" });

/**
 * Reads a whole result into a Blob, which the browser keeps on disk if it is large.
 * @param {Call} call @param {AbortSignal} signal @param {(bytes: number) => void} onProgress
 * @returns {Promise<{file: Blob, delivered: number, tombstones_dropped: number}>}
 */
export async function fileOfResult(call, signal, onProgress) {
  const pieces = [];
  let [bytes, last] = [0, "{}"];
  for await (const lines of linesOf(withQuery(wholeCall(call), HEARTBEAT), signal)) {
    const piece = new Blob([lines.join("\n"), "\n"]);
    pieces.push(piece);
    last = lines[lines.length - 1];
    bytes += piece.size;
    onProgress(bytes);
    const { problem } = last.startsWith('{"event"') ? JSON.parse(last) : { problem: null };
    if (problem) throw new Problem(problem);
  }
  const end = JSON.parse(last);
  if (end.event !== "end") throw Problem.unreachable();
  return { ...end, file: new Blob(pieces) };
}
