// The activity view: live rates of records, tombstones and errors.
import { totalsFromMetrics, totalsFromOffsets, watchTombstones } from "../api/activity.js";
import { Problem } from "../api/client.js";
import { listTopics } from "../api/topics.js";
import { BARS, rateChart } from "../ui/chart.js";
import { fill, h } from "../ui/dom.js";
import { field, select } from "../ui/form.js";
import { number } from "../ui/format.js";
import { notice, problemNotice } from "../ui/notice.js";
import { row, table } from "../ui/table.js";

/**
 * @typedef {import("../api/activity.js").Totals} Totals @typedef {import("../api/activity.js").Measure} Measure
 * @typedef {{read: () => Promise<Totals>, measures: Measure[], note?: HTMLElement}} Source
 */

const INTERVAL_MS = 2000;
/** Without /metrics, each topic costs a request in each interval. */
const MOST_POLLED = 20;
const BUSIEST = 10;
const TITLES = {
  written: "Records written",
  tombstones: "Tombstones written",
  delivered: "Records delivered",
  errors: "Errors",
};

/** @param {import("../app.js").Visit} visit */
export async function activityView({ params, signal }) {
  const names = (await listTopics(signal)).map(({ name }) => name);
  const topic = params.get("topic") ?? "";
  const outcome = h("div");
  const source = await chooseSource(names, topic, signal, (error) => fill(outcome, problemNotice(error)));
  const span = `${(BARS * INTERVAL_MS) / 60_000} minutes ago`;
  const charts = source.measures.map((measure) => ({ measure, ...rateChart(TITLES[measure], measure, span) }));
  const lists = h("div", { class: "charts" });
  const choice = select({ "": "All topics", ...Object.fromEntries(names.map((name) => [name, name])) }, topic);
  choice.addEventListener("change", () => {
    location.hash = `#/activity${choice.value && `?topic=${choice.value}`}`;
  });

  poll(source, signal, outcome, (now, before, seconds) => {
    for (const { measure, add } of charts)
      add(growth(now[measure], before[measure], measure === "errors" ? "" : topic), seconds);
    fill(lists, ranking("Topic", "Records in all", now.written), ranking("Error", "Times in all", now.errors));
  });
  return h(
    "div",
    { class: "stack" },
    h("div", { class: "row" }, h("h1", { class: "grow" }, "Activity"), field("Topic", choice, "inline")),
    source.note,
    outcome,
    h("div", { class: "charts" }, ...charts.map(({ node }) => node)),
    lists,
  );
}

/**
 * Prefers /metrics, which may be on another port or need a grant that the user lacks.
 * @param {string[]} names @param {string} topic @param {AbortSignal} signal @param {(error: unknown) => void} onError
 * @returns {Promise<Source>}
 */
async function chooseSource(names, topic, signal, onError) {
  try {
    await totalsFromMetrics(signal);
    return { read: () => totalsFromMetrics(signal), measures: ["written", "tombstones", "delivered", "errors"] };
  } catch (error) {
    if (!(error instanceof Problem) || error.passing) throw error;
    const reason =
      error.status === 404
        ? "The gateway's metrics are on another port"
        : `Metrics are not available (${error.message})`;
    const scope = names.length > MOST_POLLED ? `the first ${MOST_POLLED} topics` : "the topics";
    const note = notice(
      "info",
      `${reason}, so this is read from ${topic || `${scope}. Choose one to see its tombstones too`}.`,
    );
    if (!topic)
      return { read: () => totalsFromOffsets(names.slice(0, MOST_POLLED), signal), measures: ["written"], note };
    let seen = 0n;
    watchTombstones(topic, () => seen++, signal).catch(onError);
    const read = async () => ({ ...(await totalsFromOffsets([topic], signal)), tombstones: new Map([[topic, seen]]) });
    return { read, measures: ["written", "tombstones"], note };
  }
}

/**
 * @param {Source} source @param {AbortSignal} signal @param {HTMLElement} outcome
 * @param {(now: Totals, before: Totals, seconds: number) => void} onReading
 */
async function poll(source, signal, outcome, onReading) {
  let last;
  let failure;
  while (!signal.aborted) {
    try {
      const [totals, at] = [await source.read(), performance.now()];
      onReading(totals, last?.totals ?? totals, last ? (at - last.at) / 1000 : 1);
      last = { totals, at };
      failure?.remove();
    } catch (error) {
      failure = problemNotice(error);
      fill(outcome, failure);
    }
    await new Promise((resolve) => setTimeout(resolve, INTERVAL_MS));
  }
}

/**
 * How much some totals grew, or the one named. A total that fell began again from zero, in a restart.
 * @param {Map<string, bigint> | undefined} now @param {Map<string, bigint> | undefined} before @param {string} only
 */
function growth(now, before, only) {
  let sum = 0n;
  for (const [name, total] of now ?? []) {
    const earlier = before?.get(name) ?? 0n;
    if (!only || name === only) sum += total >= earlier ? total - earlier : total;
  }
  return Number(sum);
}

/** @param {string} title @param {string} unit @param {Map<string, bigint>} [totals] */
function ranking(title, unit, totals = new Map()) {
  const largest = [...totals].filter(([, total]) => total > 0n).sort(([, a], [, b]) => Number(b - a));
  const rows = largest.slice(0, BUSIEST).map(([name, total]) => row(name, number(total)));
  return rows.length > 0 && table(`By ${title.toLowerCase()}`, [title, unit], h("tbody", {}, ...rows));
}
