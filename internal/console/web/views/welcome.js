// What a gateway with no topics shows.
import { jsonOf } from "../api/client.js";
import { produceCall } from "../api/produce.js";
import { session } from "../api/session.js";
import { sumOf, topicPath } from "../api/topics.js";
import { newIdempotencyKey, withKey, write } from "../api/write.js";
import { curlBlock } from "../ui/dialog.js";
import { button, fill, h } from "../ui/dom.js";
import { emptyState } from "../ui/notice.js";
import { createButton } from "./create-topic.js";
import { writeProblem } from "./write-outcome.js";

const SAMPLE = produceCall({
  topic: "users",
  query: new URLSearchParams({ "parse.key": "true", "key.separator": "|", "null.marker": "NULL" }),
  type: "text/plain",
  body: ['ada|{"plan":"pro"}', 'bob|{"plan":"free"}', "cy|", "dee|null", "bob|NULL"].join("\n"),
});

/** @param {AbortSignal} signal */
export function welcome(signal) {
  if (!["admin", "produce", "delete"].every((action) => session.caller?.actions.includes(action))) {
    return h("div", { class: "card" }, emptyState("No topics", "None that you may use exists yet. ", createButton()));
  }
  const [outcome, key] = [h("div"), newIdempotencyKey()];
  let sent = false;
  const sendButton = button("Send the sample", () => sendSample(key), "primary");

  /** @param {string} [idempotencyKey] */
  async function sendSample(idempotencyKey) {
    sendButton.disabled = true;
    fill(outcome, h("progress", { "aria-label": "Waiting for the gateway" }));
    try {
      const body = JSON.stringify({ config: { "cleanup.policy": "compact" } });
      const topic = await jsonOf({ method: "PUT", path: topicPath("users"), type: "application/json", body }, signal);
      if (!sent && sumOf(topic, "end_offset") > 0n) {
        throw new Error(
          "The topic users has records now, which the sample could overwrite. Reload the page to see them.",
        );
      }
      sent = true;
      await write(withKey(SAMPLE, idempotencyKey), signal);
      location.hash = "#/topics/users/stream";
    } catch (error) {
      fill(
        outcome,
        writeProblem(error, () => sendSample()),
      );
      sendButton.disabled = false;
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
    h("div", { class: "row" }, sendButton, createButton()),
    outcome,
    h("h2", {}, "Or from a terminal"),
    curlBlock(SAMPLE),
  );
}
