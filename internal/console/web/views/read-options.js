// The forms of the stream, search and table tabs.
import { topicPath } from "../api/topics.js";
import { VIEWS } from "../ui/datum.js";
import { h } from "../ui/dom.js";
import { checkbox, field, fieldsFrom, input, liveForm, moreOptions, select } from "../ui/form.js";
import { position } from "../ui/format.js";

/** @typedef {import("../api/topics.js").Topic} Topic @typedef {import("../ui/dom.js").Child} Child */

const STARTS = { last: "Recent records", earliest: "The beginning", latest: "Now", at: "A time or offset" };
const BEHAVIORS = {
  pass: "pass: show them",
  warn: "warn: drop and log",
  ignore: "ignore: drop",
  fail: "fail: stop at one",
};
const SEARCHED_TOMBSTONES = { "": "unless the filter reads values", pass: "show", ignore: "leave out" };
const POSITIONS = "2027-01-02 10:00, 15m or 0:41";

/** The options that are the console's own, and not the gateway's. */
const OWN = ["q", "order", "before", "after", "keys.as", "values.as"];

/** @param {Topic} topic @param {string} route @param {URLSearchParams} options */
export function readCall(topic, route, options) {
  const given = [...options].filter(([name]) => !OWN.includes(name));
  const query = given.map(([name, value]) => [name, name === "from" || name === "until" ? position(value) : value]);
  return { path: topicPath(topic.name, route), query: new URLSearchParams(query) };
}

/** @param {Topic} topic @param {URLSearchParams} params @param {() => void} apply */
export function streamOptions(topic, params, apply) {
  const { text, choice, check } = fieldsFrom(params);
  const { prefix, filter, key, header, contains, rest } = filterFields(topic, params);
  return liveForm(
    apply,
    fields(...startFields(params), choice("Tombstones", "tombstones", BEHAVIORS), prefix, filter),
    moreOptions(
      text("Stop after", "limit", "no limit"),
      text("Until", "until", POSITIONS),
      ...[contains, ...key, ...header, ...rest],
      check("Stop at the end", "follow", "false"),
    ),
  );
}

/** @param {Topic} topic @param {URLSearchParams} params @param {() => void} apply */
export function searchOptions(topic, params, apply) {
  const { text, choice } = fieldsFrom(params);
  const { prefix, filter, key, header, contains, rest } = filterFields(topic, params);
  const form = liveForm(
    apply,
    fields(contains, ...key, ...header, filter),
    fields(
      text("From (UTC)", "from", `the beginning; ${POSITIONS}`, "wide"),
      text("Until (UTC)", "until", "now", "wide"),
      choice("Order", "order", { "": "Newest first", oldest: "Oldest first" }),
      h("button", { class: "button primary" }, "Search"),
    ),
    moreOptions(prefix, choice("Tombstones", "tombstones", SEARCHED_TOMBSTONES, "wide"), ...rest),
  );
  form.addEventListener("submit", apply);
  return form;
}

/** @param {Topic} topic @param {URLSearchParams} params @param {() => void} apply @param {HTMLElement} search */
export function tableOptions(topic, params, apply, search) {
  const { prefix, filter, key, header, rest } = filterFields(topic, params);
  search.addEventListener("change", (event) => event.stopPropagation()); // it needs no new snapshot
  return liveForm(
    apply,
    fields(field("Search", search, "wide"), prefix, filter),
    moreOptions(...key, ...header, ...rest),
  );
}

/** @param {Child[]} children */
const fields = (...children) => h("div", { class: "fields" }, ...children);

/** @param {Topic} topic @param {URLSearchParams} params */
function filterFields(topic, params) {
  const { text, choice } = fieldsFrom(params);
  /** @param {string} own */
  const formats = (own) => ({ "": `the topic's: ${own}`, string: "string", base64: "base64", schema: "schema" });
  return {
    prefix: text("Key prefix", "key.prefix", "any"),
    filter: text("Filter (CEL)", "filter", 'value.plan == "pro"', "wide code"),
    contains: text("Text", "text", "in a key or value"),
    key: repeated("Exact key", "key", "any", params),
    header: repeated("Header", "header", "NAME or NAME:VALUE", params),
    rest: [
      text("Partitions", "partitions", "all, or 0,2"),
      choice("Read keys as", "key.format", formats(topic.key_format)),
      choice("Read values as", "value.format", formats(topic.value_format)),
      choice("Show keys as", "keys.as", VIEWS),
      choice("Show values as", "values.as", VIEWS),
    ],
  };
}

/**
 * A field for each value that a URL gives a parameter. A blank field means none, so an empty value gets a box to tick.
 * @param {string} label @param {string} name @param {string} placeholder @param {URLSearchParams} params
 */
function repeated(label, name, placeholder, params) {
  const values = params.getAll(name).filter(Boolean);
  return [
    ...(values.length > 0 ? values : [""]).map((value) => field(label, input({ name, placeholder, value }))),
    params.has(name, "") && checkbox(`The empty ${name}`, { name, value: "", checked: true }),
  ];
}

/** A choice of start, which sets either `last` or `from`. @param {URLSearchParams} params */
function startFields(params) {
  const given = params.get("from");
  const start = select(STARTS, given === null ? "last" : given === "earliest" || given === "latest" ? given : "at");
  const last = input({ name: "last", type: "number", min: 0, value: params.get("last") ?? 100 });
  const from = input({ name: "from", value: given ?? "", placeholder: POSITIONS });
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
