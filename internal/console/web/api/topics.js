// Topics, the paths beneath them, and positions in them.
import { jsonOf, pick, withQuery } from "./client.js";

/**
 * @typedef {object} Topic
 * @property {string} name
 * @property {string} cleanup_policy Empty if Kafka hides it.
 * @property {number | null} max_record_bytes
 * @property {string} key_format
 * @property {string} value_format
 * @property {Record<string, string>} settings The operator's defaults for parameters.
 * @property {Record<string, string> | null} [config] Kafka's own settings.
 * @property {string[]} actions What the caller may do.
 * @property {{behavior: string, steps: {name: string, type: string, description: string}[]}} tombstones
 * @property {{partition: number, leader: number, start_offset: bigint, end_offset: bigint}[]} partitions
 *
 * @typedef {Map<number, bigint>} Offsets By partition.
 */

/** So many offsets fit twice in a URL that proxies take. */
export const PARTITIONS_AT_ONCE = 64;

/** @param {string} topic @param {string[]} rest */
export const topicPath = (topic, ...rest) => ["v1/topics", encodeURIComponent(topic), ...rest].join("/");

/** @param {AbortSignal} signal @returns {Promise<{name: string, partitions: number}[]>} */
export const listTopics = async (signal) => (await jsonOf({ path: "v1/topics" }, signal)).topics;

/** @param {string} name @param {AbortSignal} signal @returns {Promise<Topic>} */
export const describeTopic = (name, signal) =>
  jsonOf(withQuery({ path: topicPath(name) }, { placement: "false" }), signal);

/** @param {Topic} topic @param {"start_offset" | "end_offset"} edge */
export const sumOf = (topic, edge) => topic.partitions.reduce((sum, partition) => sum + partition[edge], 0n);

/** @param {Topic} topic @param {string[]} actions */
export const may = (topic, ...actions) => actions.every((action) => topic.actions.includes(action));

/**
 * Has the gateway turn a read's `from`, `until` and `partitions` into offsets.
 * @param {string} topic @param {URLSearchParams} read @param {AbortSignal} signal
 * @returns {Promise<{first: Offsets, end: Offsets}>}
 */
export async function findSpans(topic, read, signal) {
  const query = pick(read, /^(from|until|partitions)$/);
  /** @type {Pick<Topic, "partitions">} */
  const { partitions } = await jsonOf({ path: topicPath(topic, "offsets"), query }, signal);
  return {
    first: new Map(partitions.map((p) => [p.partition, p.start_offset])),
    end: new Map(partitions.map((p) => [p.partition, p.end_offset])),
  };
}

/** The parameters that read just one record. @param {import("./record.js").KafkaRecord} record */
export const spanOf = ({ partition, offset }) => ({
  from: `${partition}:${offset}`,
  until: `${partition}:${BigInt(offset) + 1n}`,
  tombstones: "pass",
});

/** @param {Iterable<[number, bigint]>} offsets */
export const formatOffsets = (offsets) => Array.from(offsets, (pair) => pair.join(":")).join();

/** @param {string} text @returns {Offsets} */
export const parseOffsets = (text) =>
  new Map(Array.from(text.matchAll(/(\d+):(\d+)/g), ([, partition, offset]) => [Number(partition), BigInt(offset)]));
