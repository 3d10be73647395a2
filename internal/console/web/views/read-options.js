// The forms of the stream and table tabs.
import { h } from "../ui/dom.js";
import { field, fieldsFrom, input, liveForm, moreOptions, schemaFields, select } from "../ui/form.js";

/** @typedef {import("../api/topics.js").Topic} Topic */

const STARTS = { last: "Recent records", earliest: "The beginning", latest: "Now", at: "A time or offset" };
const BEHAVIORS = {
  pass: "pass: show them",
  warn: "warn: drop and log",
  ignore: "ignore: drop",
  fail: "fail: stop at one",
};

/** @param {Topic} topic @param {URLSearchParams} params @param {() => void} apply */
export function streamOptions(topic, params, apply) {
  const { text, choice } = fieldsFrom(params);
  const [shown, folded] = filterFields(topic, params);
  return liveForm(
    apply,
    h("div", { class: "fields" }, ...startFields(params), choice("Tombstones", "tombstones", BEHAVIORS), ...shown),
    moreOptions(text("Stop after", "limit", "no limit"), ...folded),
  );
}

/** @param {Topic} topic @param {URLSearchParams} params @param {() => void} apply @param {HTMLElement} search */
export function tableOptions(topic, params, apply, search) {
  const [shown, folded] = filterFields(topic, params);
  search.addEventListener("change", (event) => event.stopPropagation()); // it needs no new snapshot
  return liveForm(
    apply,
    h("div", { class: "fields" }, field("Search", search, "wide"), ...shown),
    moreOptions(...folded),
  );
}

/** @param {Topic} topic @param {URLSearchParams} params */
function filterFields(topic, params) {
  const { text } = fieldsFrom(params);
  return [
    [text("Key prefix", "key.prefix", "any"), text("Filter (CEL)", "filter", 'value.plan == "pro"', "wide code")],
    [
      text("Exact key", "key", "any"),
      text("Header", "header", "NAME or NAME:VALUE"),
      text("Partitions", "partitions", "all, or 0,2"),
      ...schemaFields(topic, params),
    ],
  ];
}

/** A choice of start, which sets either `last` or `from`. @param {URLSearchParams} params */
function startFields(params) {
  const given = params.get("from");
  const start = select(STARTS, given === null ? "last" : given === "earliest" || given === "latest" ? given : "at");
  const last = input({ name: "last", type: "number", min: 0, value: params.get("last") ?? 100 });
  const from = input({ name: "from", value: given ?? "", placeholder: "15m, a time, 0:41 or a cursor" });
  const [lastField, fromField] = [field("Per partition", last, "short"), field("From", from)];
  function arrange() {
    last.disabled = lastField.hidden = start.value !== "last";
    from.disabled = start.value === "last";
    fromField.hidden = start.value !== "at";
  }
  start.addEventListener("change", () => {
    from.value = start.value === "at" ? "15m" : start.value;
    arrange();
  });
  arrange();
  return [field("Start", start), lastField, fromField];
}
