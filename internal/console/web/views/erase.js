// The erase tab: a list of keys, what would go, the erasure, and the proof.
import { withQuery } from "../api/client.js";
import { sendErasure } from "../api/erase.js";
import { produceCall } from "../api/produce.js";
import { withRetries } from "../api/retry.js";
import { newIdempotencyKey, withKey, write } from "../api/write.js";
import { draftEvents, draftOf } from "../state/draft.js";
import { datumCell } from "../ui/datum.js";
import { askTo, curlButton } from "../ui/dialog.js";
import { button, download, h, refill, signalSeries } from "../ui/dom.js";
import { fieldsFrom, moreOptions } from "../ui/form.js";
import { count, number, time } from "../ui/format.js";
import { emptyState, facts, notice, problemNotice } from "../ui/notice.js";
import { columnField, DraftForm } from "./draft-form.js";
import { defaultsOf, formatByName, queryOfChanges } from "./write-options.js";
import { progressBar, writeProblem } from "./write-outcome.js";

/**
 * @typedef {import("../api/topics.js").Topic} Topic @typedef {import("../api/erase.js").Erasure & {at: string}} Step
 * @typedef {{key: string, confirmed?: boolean, check: Step, erasure?: Step, proof?: Step}} Steps `key` is the erasure's idempotency key.
 */

const FORMATS = {
  lines: { label: "Lines", type: "text/plain", example: "One key on each line" },
  csv: { label: "CSV", type: "text/csv", example: "id,reason\nada,asked" },
  json: { label: "JSON", type: "application/json", example: '["ada", "bob"]' },
};

/** @param {import("../app.js").Visit} visit @param {Topic} topic */
export function eraseTab(visit, topic) {
  /** @type {import("../state/draft.js").Draft<Steps>} */
  const draft = draftOf(topic.name, "erase");
  const nextSignal = signalSeries(visit.signal);
  const progress = progressBar((done, total) => `Read ${number(done)} of ${count(total, "offset")}`);
  const [outcome, steps] = [h("div"), h("div", { class: "stack" })];
  const checkButton = button("Check", () => dryRun((check) => ({ key: newIdempotencyKey(), check })), "primary");
  const call = () => produceCall(form.body, "erase");
  const findColumns = () => void form.findColumns(nextSignal());
  /** @type {DraftForm} */
  const form = new DraftForm(visit, draft, keysKind(topic), findColumns, curlButton(call), checkButton);

  /** @param {(step: Step) => Steps} next */
  function dryRun(next, dry = withQuery(call(), { dry_run: "true" })) {
    return draft.run(async (signal, onProgress) => {
      const found = await withRetries(() => sendErasure(dry, signal, onProgress), signal);
      return { result: next(dated(found)) };
    });
  }

  /** @param {Steps} before */
  async function erase(before, guarded = true) {
    const keyed = withKey(call(), guarded ? before.key : undefined);
    draft.update({ result: { ...before, confirmed: true } });
    await draft.run(async (signal, onProgress) => {
      const erasure = await write(keyed, signal, (it) => sendErasure(it, signal, onProgress));
      return { result: { ...before, erasure: dated(erasure) } };
    });
    if (draft.result?.erasure) prove(draft.result);
  }

  /** @param {Steps} before */
  const prove = (before) => dryRun((proof) => ({ ...before, proof }));

  /** @param {Steps} result */
  function actionsOf(result) {
    const report = { check: result.check, erasure: result.erasure, proof: result.proof };
    if (result.erasure) {
      const save = () => download(`${topic.name}.erasure.json`, new Blob([JSON.stringify(report, null, 2)]));
      return [button("Save the report", save), button("Check again", () => prove(result))];
    }
    const keys = result.check.alive + (form.options.missing ? result.check.not_found : 0);
    const question = {
      title: `Erase ${count(keys, "key")}?`,
      verb: "Erase",
      danger: true,
      act: async () => void erase(result),
    };
    const warning = h(
      "p",
      {},
      `This deletes every listed key that is alive in ${topic.name} at that moment. It cannot be undone.`,
    );
    return keys > 0 ? [button(`Erase ${count(keys, "key")}`, () => askTo(question, warning), "danger")] : [];
  }

  /** @type {Steps | null | undefined} */
  let drawn = null;
  function draw() {
    const { running, result, error } = draft;
    progress.show(running);
    checkButton.disabled = draft.isEmpty;
    refill(
      outcome,
      !!error && (result?.confirmed ? writeProblem(error, () => erase(result, false)) : problemNotice(error)),
    );
    if (result !== drawn) steps.replaceChildren(...(result ? cardsOf(result, actionsOf(result)) : [introduction()]));
    drawn = result;
    for (const action of steps.querySelectorAll("button")) action.disabled = Boolean(running);
    if (!running && document.activeElement === document.body) report.focus();
  }

  const report = h("section", { class: "stack", tabindex: -1, "aria-label": "Erasure" }, steps, progress.node, outcome);
  draftEvents.addEventListener("change", draw, { signal: visit.signal });
  draw();
  findColumns();
  return h("div", { class: "produce" }, form.node, report);
}

/** @param {import("../api/erase.js").Erasure} erasure @returns {Step} */
const dated = (erasure) => ({ ...erasure, at: new Date().toISOString() });

const introduction = () =>
  h(
    "div",
    { class: "card" },
    emptyState("Nothing is checked yet", "Paste keys or drop a file. Check reads the topic and writes nothing."),
  );

/** @param {Topic} topic @returns {import("./draft-form.js").Kind} */
function keysKind(topic) {
  const defaults = defaultsOf(topic);
  return {
    label: "Keys",
    formats: FORMATS,
    defaults: { ...defaults, "key.format": "" },
    first: {},
    query: (options) => queryOfChanges(options, { charset: defaults.charset ?? "" }),
    optionsForFile: ({ name }) =>
      /\.(csv|tsv)$/i.test(name)
        ? { format: "csv" }
        : { format: formatByName(name).format === "json" ? "json" : "lines" },
    fields(options, columns) {
      const { text, choice, check } = fieldsFrom(new URLSearchParams(options));
      const isTable = options.format === "csv";
      const written = choice("Keys are written as", "key.format", {
        "": "text",
        base64: "base64",
        schema: "JSON, for a schema",
      });
      return [
        [
          isTable &&
            columnField(
              "Key column",
              "key.column",
              defaults["key.column"] ? undefined : "choose or type its name",
              options,
              columns,
            ),
        ],
        moreOptions(
          topic.key_format !== "schema" && written,
          text("A file's charset", "charset", "utf-8"),
          isTable && text("Cell separator", "csv.separator", defaults["csv.separator"] ?? "from the header"),
          check("Tombstones for keys not found, too", "missing", "tombstone"),
        ),
      ];
    },
  };
}

/** @param {Steps} steps @param {HTMLElement[]} actions */
function cardsOf({ check, erasure, proof }, actions) {
  /** @param {string} title @param {Step} step @param {import("../ui/dom.js").Child[]} content */
  const card = (title, { at }, ...content) =>
    h(
      "section",
      { class: "card padded stack", "aria-label": title },
      h("h2", {}, title, " ", h("small", {}, `${time(at).slice(0, -4)} UTC`)),
      ...content,
    );
  const { listed, alive, not_found } = check;
  const counts = {
    Listed: number(listed),
    Alive: number(alive),
    "Deleted already": number(listed - alive - not_found),
    "Not found": number(not_found),
  };
  return [
    card("What would go", check, facts(counts), not_found > 0 && notFound(check)),
    erasure &&
      card(
        "The result",
        erasure,
        facts({ "Keys erased": number(erasure.alive), "Tombstones written": number(erasure.produced) }),
      ),
    proof &&
      card(
        "The proof",
        proof,
        facts({ Alive: number(proof.alive), "Still in the log": number(proof.in_log) }),
        verdictOf(proof),
      ),
    h("div", { class: "row" }, ...actions),
  ].filter((node) => !!node);
}

/** @param {Step} check */
function notFound({ not_found, not_found_keys }) {
  const some = not_found > not_found_keys.length ? `the first ${number(not_found_keys.length)} of ` : "";
  const keys = not_found_keys.map((text) => h("li", {}, datumCell({ form: "text", text })));
  return h(
    "div",
    {},
    h(
      "p",
      { class: "muted" },
      `These are ${some}the keys that the log has no record of. Look for lost zeros, spaces and letter case.`,
    ),
    h("ul", { class: "block keys", tabindex: 0, "aria-label": "Keys not found" }, ...keys),
  );
}

/** @param {Step} proof */
function verdictOf({ alive, in_log, cleanup_policy }) {
  if (alive > 0)
    return notice("warning", `${count(alive, "key")} of the list came back since. Check the list, and erase it again.`);
  if (in_log === 0) return notice("success", "No listed key is alive, and the log holds none of their values.");
  const remover = { compact: "compaction", delete: "retention" }[cleanup_policy] ?? "compaction or retention";
  return notice(
    "info",
    `No listed key is alive. Old values can still be read from the log until ${remover} removes them.`,
  );
}
