// Modal dialogs. The browser traps the focus, closes them on Escape and gives the focus back.
import { curlOf } from "../api/curl.js";
import { button, fill, h } from "./dom.js";
import { problemNotice } from "./notice.js";

/** @typedef {import("./dom.js").Child} Child @typedef {import("../api/client.js").Call} Call */

/** @param {string} title @param {string} style @param {Child[]} content */
export function openDialog(title, style, ...content) {
  const dialog = h("dialog", { class: style, "aria-label": title });
  dialog.addEventListener("close", () => dialog.remove());
  const close = button("Close", () => dialog.close(), "quiet");
  dialog.append(
    h("div", { class: "dialog-title" }, h("h2", {}, title), close),
    h("div", { class: "stack" }, ...content),
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * Asks before a call is made. The dialog stays, with the reason, if `act` throws, and also if it returns false.
 * @param {{title: string, verb: string, danger?: boolean, call?: () => Call, act: () => Promise<unknown>}} action
 * @param {Child[]} content
 */
export function askTo({ title, verb, danger, call, act }, ...content) {
  const outcome = h("div");
  const submit = h("button", { class: `button ${danger ? "danger" : "primary"}` }, verb);
  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    submit.disabled = true;
    fill(outcome);
    try {
      if ((await act()) !== false) dialog.close();
    } catch (error) {
      fill(outcome, problemNotice(error));
    }
    submit.disabled = false;
    submit.focus();
  }
  const cancel = button("Cancel", () => dialog.close());
  const actions = h("div", { class: "actions" }, call && curlButton(call), cancel, submit);
  const dialog = openDialog(title, "", h("form", { class: "stack", onsubmit }, ...content, outcome, actions));
  return dialog;
}

/** A button that shows the curl command of a call. @param {() => Call} call */
export function curlButton(call) {
  const show = () => openDialog("The same with curl", "", curlBlock(call()));
  return button("curl", show, "quiet curl");
}

/** @param {Call} call */
export function curlBlock(call) {
  const command = curlOf(call);
  return h("div", { class: "command" }, h("pre", { tabindex: 0 }, command), copyButton("Copy", command));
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
