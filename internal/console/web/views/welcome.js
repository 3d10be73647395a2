// What a gateway with no topics shows.
import { send } from "../api/client.js";
import { topicPath } from "../api/topics.js";
import { writeCall } from "../api/write.js";
import { curlBlock } from "../ui/dialog.js";
import { button, fill, h } from "../ui/dom.js";
import { problemNotice } from "../ui/notice.js";
import { createTopic } from "./create-topic.js";

const SAMPLE = writeCall({
  topic: "users",
  query: new URLSearchParams({ "parse.key": "true", "key.separator": "|", "null.marker": "NULL" }),
  type: "text/plain",
  body: ['ada|{"plan":"pro"}', 'bob|{"plan":"free"}', "cy|", "dee|null", "bob|NULL"].join("\n"),
});

export function welcome() {
  const outcome = h("div");
  async function sendSample() {
    try {
      const body = JSON.stringify({ config: { "cleanup.policy": "compact" } });
      await send({ method: "PUT", path: topicPath("users"), type: "application/json", body });
      await send(SAMPLE);
      location.hash = "#/topics/users/stream";
    } catch (error) {
      fill(outcome, problemNotice(error));
    }
  }
  return h(
    "div",
    { class: "card welcome stack" },
    h("h1", {}, "No topics yet"),
    h(
      "p",
      { class: "muted" },
      "Begin with five records in a compacted topic named users: two JSON values, an empty value, ",
      "the text “null”, and a real null. That last one is a tombstone, and it deletes bob.",
    ),
    h("div", { class: "row" }, button("Send the sample", sendSample, "primary"), button("Create topic", createTopic)),
    outcome,
    h("h2", {}, "Or from a terminal"),
    curlBlock(SAMPLE),
  );
}
