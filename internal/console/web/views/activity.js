// The activity view: live rates of records, tombstones and errors.
import { readMetrics, readOffsets } from "../api/activity.js";
import { poll } from "../api/retry.js";
import { listTopics } from "../api/topics.js";
import { rateChart } from "../ui/chart.js";
import { fill, h, refill } from "../ui/dom.js";
import { field, select } from "../ui/form.js";
import { number, timeOfDay } from "../ui/format.js";
import { loading, notice, problemNotice } from "../ui/notice.js";
import { row, table } from "../ui/table.js";

/** @typedef {import("../api/activity.js").Totals} Totals @typedef {import("../api/activity.js").Measure} Measure */

const INTERVAL_MS = 2000;
/** A replica that has not answered for this long has stopped, or the balancer passes it by. */
const FORGET_MS = 120_000;
/** Without /metrics, each topic costs a request in each interval. */
const MOST_POLLED = 20;
const BUSIEST = 10;
const TITLES = {
  written: "Records written",
  tombstones: "Tombstones written",
  delivered: "Records delivered",
  errors: "Errors",
  offsets: "Offsets added",
};

/** @param {import("../app.js").Visit} visit */
export async function activityView({ params, signal, reload }) {
  const names = (await listTopics(signal)).map(({ name }) => name);
  const topic = params.get("topic") ?? "";
  const { read, note } = await chooseSource(names, topic, signal);
  const choice = select({ "": "All topics", ...Object.fromEntries(names.map((name) => [name, name])) }, topic);
  choice.addEventListener("change", () => {
    location.hash = `#/activity${choice.value && `?topic=${choice.value}`}`;
  });

  const [waiting, sources] = [loading(), h("div", { class: "stack" })];
  /** @type {Map<string, ReturnType<typeof sourcePanel>>} */
  const panels = new Map();
  async function takeReading() {
    const { source, totals } = await read();
    const panel = panels.get(source) ?? sourcePanel(source, totals, topic);
    if (!panels.has(source)) sources.append(panel.node);
    panels.set(source, panel);
    panel.add(totals);
    for (const [name, { node, silence }] of panels) {
      if (silence() > FORGET_MS && panels.delete(name)) node.remove();
    }
    waiting.remove();
  }
  poll(takeReading, INTERVAL_MS, signal).catch((error) => fill(sources, problemNotice(error, { "Try again": reload })));

  const heading = h("div", { class: "row" }, h("h1", { class: "grow" }, "Activity"), field("Topic", choice, "inline"));
  return h("div", { class: "stack" }, heading, note, waiting, sources);
}

/**
 * Prefers /metrics, which may be on another port or need a grant that the user lacks.
 * @param {string[]} names @param {string} topic @param {AbortSignal} signal
 */
async function chooseSource(names, topic, signal) {
  try {
    await readMetrics(signal);
    const note = h(
      "p",
      { class: "muted" },
      "Each replica counts only what passes through it. These are the ones that have answered this page.",
    );
    return { read: () => readMetrics(signal), note };
  } catch (error) {
    signal.throwIfAborted();
    const moved = /** @type {{status?: number}} */ (error).status === 404;
    const reason = moved ? "The gateway's metrics are on another port" : "Metrics are not available to you";
    const scope = topic || (names.length > MOST_POLLED ? `the first ${MOST_POLLED} topics` : "the topics");
    const meaning = "Every client's records add to them, and so does each transaction's marker.";
    const note = notice("info", `${reason}, so this charts the end offsets of ${scope}. ${meaning}`);
    return { read: () => readOffsets(topic ? [topic] : names.slice(0, MOST_POLLED), signal), note };
  }
}

/** The charts of one source, which compare only its own readings. @param {string} source @param {Totals} first @param {string} topic */
function sourcePanel(source, first, topic) {
  const measures = /** @type {Measure[]} */ (Object.keys(first));
  const charts = measures.map((measure) => ({ measure, ...rateChart(TITLES[measure], measure) }));
  const [topics, errors, readAt] = [h("tbody"), h("tbody"), h("small")];
  const node = h(
    "section",
    { class: "stack", "aria-label": source },
    h("h2", {}, source, " ", readAt),
    h("div", { class: "charts" }, ...charts.map((chart) => chart.node)),
    h(
      "div",
      { class: "charts rankings" },
      table("By topic", ["Topic", first.offsets ? "End offsets" : "Records since it started"], topics),
      table("By error", ["Error", "Times since it started"], errors),
    ),
  );
  let last = { totals: first, at: performance.now() };

  /** @param {Totals} totals */
  function add(totals) {
    const at = performance.now();
    for (const { measure, add } of totals === first ? [] : charts) {
      add(growth(totals[measure], last.totals[measure], measure === "errors" ? "" : topic), (at - last.at) / 1000);
    }
    refill(topics, ...ranking(totals.written ?? totals.offsets));
    refill(errors, ...ranking(totals.errors));
    fill(readAt, `last read at ${timeOfDay()}`);
    last = { totals, at };
  }
  return { node, add, silence: () => performance.now() - last.at };
}

/**
 * How much some totals grew, or the one named. An end offset falls only when its topic is made anew.
 * @param {Map<string, bigint> | undefined} now @param {Map<string, bigint> | undefined} before @param {string} only
 */
function growth(now, before, only) {
  let sum = 0n;
  for (const [name, total] of now ?? []) {
    const earlier = before?.get(name) ?? 0n;
    if ((!only || name === only) && total > earlier) sum += total - earlier;
  }
  return Number(sum);
}

/** @param {Map<string, bigint>} [totals] */
function ranking(totals = new Map()) {
  const largest = [...totals].filter(([, total]) => total > 0n).sort(([, a], [, b]) => Number(b - a));
  return largest.slice(0, BUSIEST).map(([name, total]) => row(name, number(total)));
}
