// Running totals of what passes through the gateway, from /metrics or else from the topics themselves.
import { textOf } from "./client.js";
import { follow } from "./follow.js";
import { describeTopic, sumOf, topicPath } from "./topics.js";

/**
 * @typedef {"written" | "tombstones" | "delivered" | "errors"} Measure
 * @typedef {Partial<Record<Measure, Map<string, bigint>>>} Totals By topic; errors are by code.
 */

const SERIES = {
  written: "records_produced",
  tombstones: "tombstones_produced",
  delivered: "records_delivered",
  errors: "errors",
};

/** @param {AbortSignal} signal @returns {Promise<Totals>} */
export async function totalsFromMetrics(signal) {
  const text = await textOf({ path: "metrics" }, signal);
  /** @param {string} series */
  const read = (series) => {
    const samples = text.matchAll(new RegExp(`^nullgate_${series}_total\\{\\w+="(.*)"\\} (\\S+)$`, "gm"));
    return new Map(Array.from(samples, ([, label, total]) => [label, BigInt(Number(total))]));
  };
  return Object.fromEntries(Object.entries(SERIES).map(([measure, series]) => [measure, read(series)]));
}

/**
 * End offsets need no special grant, and count what any client writes.
 * @param {string[]} names @param {AbortSignal} signal @returns {Promise<Totals>}
 */
export async function totalsFromOffsets(names, signal) {
  const written = new Map();
  for (const name of names) written.set(name, sumOf(await describeTopic(name, signal), "end_offset"));
  return { written };
}

/**
 * Calls back for each new tombstone of a topic. The filter keeps all other records off the wire.
 * @param {string} topic @param {() => void} onTombstone @param {AbortSignal} signal
 */
export async function watchTombstones(topic, onTombstone, signal) {
  const query = new URLSearchParams({ from: "latest", tombstones: "pass", filter: "tombstone" });
  for await (const { type } of follow({ path: topicPath(topic, "stream"), query }, signal)) {
    if (type === "record") onTombstone();
  }
}
