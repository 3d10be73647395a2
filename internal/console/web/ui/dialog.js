// Modal dialogs. The browser traps the focus, closes them on Escape and gives the focus back.
import { curlOf } from "../api/curl.js";
import { button, element, fill, h } from "./dom.js";
import { problemNotice } from "./notice.js";

/** @typedef {import("./dom.js").Child} Child @typedef {import("../api/client.js").Call} Call */

/** @param {string} title @param {string} style @param {Child[]} content */
export function openDialog(title, style, ...content) {
  const dialog = h("dialog", { class: style, "aria-label": title });
  const around = /** @type {HTMLElement | null} */ (document.activeElement?.closest("[tabindex='-1']"));
  dialog.addEventListener("close", () => {
    dialog.remove();
    // What opened it may have gone meanwhile, as a row does when its key changes.
    if (document.activeElement === document.body) (around ?? element("main")).focus({ preventScroll: true });
  });
  const close = button("Close", () => requestClose(dialog), "quiet");
  dialog.append(
    h("div", { class: "dialog-title" }, h("h2", {}, title), close),
    h("div", { class: "stack" }, ...content),
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** Closes a dialog as Escape does, so that it can refuse. @param {HTMLDialogElement} dialog */
function requestClose(dialog) {
  if (dialog.dispatchEvent(new Event("cancel", { cancelable: true }))) dialog.close();
}

/**
 * @typedef {(signal: AbortSignal) => Promise<unknown>} Work The dialog stays if it throws or returns false.
 * @typedef {object} Question
 * @property {string} title
 * @property {string} verb
 * @property {Work} act
 * @property {boolean} [danger]
 * @property {() => Call} [call] What `act` sends.
 * @property {(error: unknown) => HTMLElement} [explain]
 */

/**
 * Asks before some work is done. Cancel stops work that has begun, so that it is never carried out later.
 * @param {Question} question @param {Child[]} content
 */
export function askTo({ title, verb, danger, call, act, explain = problemNotice }, ...content) {
  const outcome = h("div");
  const submit = h("button", { class: `button ${danger ? "danger" : "primary"}` }, verb);
  /** @type {AbortController | undefined} */
  let running;

  /** @param {Work} work */
  async function run(work) {
    if (running) return;
    running = new AbortController();
    submit.ariaDisabled = "true"; // a button that is disabled outright loses the focus
    fill(outcome, h("progress", { "aria-label": "Waiting for the gateway" }));
    try {
      if ((await work(running.signal)) !== false) dialog.close();
      fill(outcome);
    } catch (error) {
      if (error === running.signal.reason) dialog.close();
      else fill(outcome, explain(error));
    }
    running = undefined;
    submit.ariaDisabled = null;
  }

  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    run(act);
  }

  const cancel = button("Cancel", () => requestClose(dialog));
  const actions = h("div", { class: "actions" }, call && curlButton(call), cancel, submit);
  const dialog = openDialog(title, "", h("form", { class: "stack", onsubmit }, ...content, outcome, actions));
  dialog.addEventListener("close", () => running?.abort());
  dialog.addEventListener("cancel", (event) => {
    if (running) event.preventDefault(); // so that it can say what became of a write
    running?.abort();
  });
  return { dialog, submit, run };
}

/** A button that shows the curl command of a call. @param {() => Call} call */
export const curlButton = (call) => commandsButton(() => [curlBlock(call())]);

/** @param {() => Child[]} content */
export const commandsButton = (content) =>
  button("curl", () => openDialog("The same with curl", "", ...content()), "quiet curl");

/** @param {Call[]} calls */
export function curlBlock(...calls) {
  const command = calls.map((call) => curlOf(call)).join(" &&\n");
  return h(
    "div",
    { class: "command" },
    h("pre", { class: "block", tabindex: 0 }, command),
    copyButton("Copy", command),
  );
}

/** Browsers offer the clipboard only over HTTPS and on localhost. @param {string} label @param {string} text */
export function copyButton(label, text) {
  const copy = button(label, async () => {
    await navigator.clipboard.writeText(text);
    copy.textContent = "Copied";
    setTimeout(() => fill(copy, label), 1500);
  });
  return isSecureContext && copy;
}
