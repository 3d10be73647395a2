// The list of topics.
import { describeTopic, listTopics, sumOf } from "../api/topics.js";
import { curlButton } from "../ui/dialog.js";
import { button, fill, h } from "../ui/dom.js";
import { input } from "../ui/form.js";
import { count, number } from "../ui/format.js";
import { emptyState } from "../ui/notice.js";
import { row, table } from "../ui/table.js";
import { createButton } from "./create-topic.js";
import { policyOf } from "./topic.js";
import { welcome } from "./welcome.js";

/** Each row costs a request, so a long list comes in parts. */
const PAGE = 50;
const TITLES = ["Topic", "Partitions", "Start offsets", "End offsets", "Cleanup", "Tombstones"];

/** @param {import("../app.js").Visit} visit */
export async function topicsView({ params, remember, signal }) {
  const topics = await listTopics(signal);
  if (topics.length === 0) return welcome(signal);
  const search = input({
    type: "search",
    "aria-label": "Search topics",
    placeholder: "Search topics",
    value: params.get("q") ?? "",
  });
  const results = h("div", { class: "stack" });
  const rows = new Map();

  function draw(shown = PAGE) {
    const found = topics.filter(({ name }) => name.toLowerCase().includes(search.value.trim().toLowerCase()));
    if (found.length === 0)
      return fill(results, h("div", { class: "card" }, emptyState("No topic matches", "Try a shorter name.")));
    const body = h("tbody");
    for (const topic of found.slice(0, shown)) {
      if (!rows.has(topic)) rows.set(topic, topicRow(topic, signal));
      body.append(rows.get(topic));
    }
    const showMore = () => {
      draw(shown + PAGE);
      results.querySelectorAll("a")[shown].focus(); // since the button has been replaced
    };
    const more = found.length > shown && button(`Show more of ${number(found.length)}`, showMore);
    fill(results, table("Topics", TITLES, body), more);
  }

  search.addEventListener("input", () => {
    remember(new URLSearchParams(search.value ? { q: search.value } : {}));
    draw();
  });
  draw();
  return h(
    "div",
    { class: "stack" },
    h("div", { class: "heading" }, h("h1", {}, "Topics"), h("p", { class: "muted" }, count(topics.length, "topic"))),
    h(
      "div",
      { class: "row" },
      search,
      curlButton(() => ({ path: "v1/topics" })),
      createButton("primary"),
    ),
    results,
  );
}

/** @param {{name: string, partitions: number}} listed @param {AbortSignal} signal */
function topicRow({ name, partitions }, signal) {
  const node = row(h("a", { href: `#/topics/${name}`, title: name }, name), number(partitions));
  const rest = h("td", { colspan: 4, class: "muted" }, "…");
  node.append(rest);
  describeTopic(name, signal).then(
    (topic) => {
      const offsets = [sumOf(topic, "start_offset"), sumOf(topic, "end_offset")].map(number);
      const cells = [...offsets, topic.cleanup_policy || "hidden", policyOf(topic)];
      rest.replaceWith(...cells.map((cell) => h("td", {}, cell)));
    },
    (error) => fill(rest, error.message),
  );
  return node;
}
