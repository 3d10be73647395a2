// A list of a log's records, each of which opens with the ways to find it again.
import { pick } from "../api/client.js";
import { spanOf } from "../api/topics.js";
import { showRecord } from "../ui/detail.js";
import { curlButton } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { RecordGrid } from "../ui/grid.js";
import { readCall } from "./read-options.js";

const OFFSETS_BEFORE = 10n;

/** @param {string} label @param {import("../api/topics.js").Topic} topic */
export function logGrid(label, topic) {
  /** @type {RecordGrid} */
  const grid = new RecordGrid(label, ["time", "partition", "offset", "key", "value", "headers"], (record) =>
    openRecord(topic, record, grid.views),
  );
  return grid;
}

/**
 * @param {import("../api/topics.js").Topic} topic @param {import("../api/record.js").KafkaRecord} record
 * @param {URLSearchParams} options
 */
function openRecord(topic, record, options) {
  const { partition, offset } = record;
  /** @param {Record<string, string>} more */
  const query = (more) => new URLSearchParams([...Object.entries(more), ...pick(options, /\.(format|as)$/)]);
  /** @param {string} label @param {string} tab @param {URLSearchParams} params */
  const link = (label, tab, params) =>
    h("a", { class: "button", href: `#/topics/${topic.name}/${tab}?${params}` }, label);
  const alone = query(spanOf(record));
  const earlier = BigInt(offset) > OFFSETS_BEFORE ? BigInt(offset) - OFFSETS_BEFORE : 0n;
  const around = query({ partitions: String(partition), order: "oldest", after: `${partition}:${earlier}` });
  const curl = curlButton(() => readCall(topic, "stream", alone));
  showRecord(record, link("Link to this record", "stream", alone), link("Records around it", "search", around), curl);
}
