// The groups tab: the consumer groups that read a topic, their lag, and resetting one.
import { ask, jsonOf } from "../api/client.js";
import { poll } from "../api/retry.js";
import { findSpans, formatOffsets, may, topicPath } from "../api/topics.js";
import { askTo, curlButton } from "../ui/dialog.js";
import { button, fill, h, refill } from "../ui/dom.js";
import { field, input, select } from "../ui/form.js";
import { count, number, position, timeOfDay } from "../ui/format.js";
import { emptyState, facts, loading, notice, problemNotice } from "../ui/notice.js";
import { row, table } from "../ui/table.js";

/**
 * @typedef {import("../api/topics.js").Topic} Topic
 * @typedef {object} Group
 * @property {string} group
 * @property {string} state
 * @property {number} members
 * @property {number} lag
 * @property {{partition: number, offset: bigint | null, end_offset: bigint, lag: number}[]} partitions
 */

const INTERVAL_MS = 3000;
const TARGETS = { earliest: "The beginning", latest: "The end", at: "A time or offsets" };

/** @param {bigint | null | undefined} offset */
const committed = (offset) => (typeof offset === "bigint" ? number(offset) : "none");

/** @param {import("../app.js").Visit} visit @param {Topic} topic */
export function groupsTab({ signal, reload }, topic) {
  const call = { path: topicPath(topic.name, "groups") };
  const [readAt, list] = [h("p", { class: "muted grow" }), h("div", { class: "stack" }, loading())];
  /** Each group keeps its card, and so what is unfolded and focused in it. @type {Map<string, ReturnType<typeof groupCard>>} */
  let cards = new Map();

  async function refresh() {
    /** @type {{groups: Group[]}} */
    const { groups } = await jsonOf(call, signal);
    cards = new Map(groups.map(({ group }) => [group, cards.get(group) ?? groupCard(topic, refresh)]));
    for (const group of groups) cards.get(group.group)?.show(group);
    const nodes = Array.from(cards.values(), ({ node }) => node);
    const none = h(
      "div",
      { class: "card" },
      emptyState("No groups", "No consumer group that you may see reads this topic."),
    );
    if (nodes.length === 0) refill(list, none);
    else if (nodes.length !== list.children.length || nodes.some((node) => !node.isConnected)) fill(list, ...nodes);
    fill(readAt, `${count(groups.length, "group")}, as of ${timeOfDay()}. Lag counts offsets.`);
  }

  poll(refresh, INTERVAL_MS, signal).catch((error) => fill(list, problemNotice(error, { "Try again": reload })));
  return h(
    "div",
    { class: "stack" },
    h(
      "div",
      { class: "row" },
      readAt,
      curlButton(() => call),
    ),
    list,
  );
}

/** @param {Topic} topic @param {() => unknown} onReset */
function groupCard(topic, onReset) {
  const [name, summary, partitions] = [h("h2", { class: "grow" }), h("div"), h("tbody")];
  const reset = button("Reset", () => {});
  const node = h(
    "section",
    { class: "card padded group" },
    h("div", { class: "row" }, name, summary, may(topic, "admin") && reset),
    h(
      "details",
      { class: "more" },
      h("summary", {}, "Partitions"),
      table("Partitions", ["Partition", "Committed", "End offset", "Lag"], partitions),
    ),
  );

  /** @param {Group} group */
  function show(group) {
    node.ariaLabel = group.group;
    refill(name, group.group);
    refill(summary, facts({ State: group.state, Members: number(group.members), Lag: number(group.lag) }));
    refill(
      partitions,
      ...group.partitions.map((p) =>
        row(String(p.partition), committed(p.offset), number(p.end_offset), number(p.lag)),
      ),
    );
    reset.onclick = () => resetGroup(topic, group, onReset);
  }
  return { node, show };
}

/** Shows where each partition would go, and commits just those offsets. @param {Topic} topic @param {Group} group @param {() => unknown} onReset */
function resetGroup(topic, { group, members, partitions }, onReset) {
  const [target, typed] = [select(TARGETS), input({ name: "from", value: "1h" })];
  const [typedField, moves] = [field("Time (UTC), age or partition:offset pairs", typed), h("tbody")];
  const chosen = () => (target.value === "at" ? position(typed.value) : target.value);
  /** The offsets that are shown, and the choice that they are for. */
  let plan = { choice: "", to: "" };

  /** @param {AbortSignal} signal @returns {Promise<false>} */
  async function preview(signal) {
    const choice = chosen();
    typedField.hidden = target.value !== "at";
    fill(moves);
    const { first, end } = await findSpans(topic.name, new URLSearchParams({ from: choice }), signal);
    const rows = Array.from(first, ([partition, offset]) => {
      const now = partitions.find((p) => p.partition === partition)?.offset;
      return row(String(partition), committed(now), number(offset), number((end.get(partition) ?? offset) - offset));
    });
    fill(moves, ...rows);
    plan = { choice, to: formatOffsets(first) };
    return chosen() === choice ? false : preview(signal);
  }

  const path = topicPath(topic.name, "groups", encodeURIComponent(group), "offsets");
  const call = () => ({ method: "PUT", path, type: "application/json", body: JSON.stringify({ to: plan.to }) });

  /** @param {AbortSignal} signal */
  async function act(signal) {
    if (plan.choice !== chosen()) return preview(signal);
    await ask(call(), signal);
    onReset();
  }

  const { run } = askTo(
    { title: "Reset this group?", verb: "Reset the offsets", danger: true, call, act },
    h(
      "p",
      {},
      "The group ",
      h("strong", {}, group),
      " will go on from the new offsets, and so repeat or skip records.",
    ),
    members > 0 &&
      notice("warning", `It has ${count(members, "member")}. Kafka refuses a reset until they have stopped.`),
    h("div", { class: "fields", onchange: () => run(preview) }, field("To", target), typedField),
    table("New offsets", ["Partition", "Committed", "New", "New lag"], moves),
  );
  run(preview);
}
