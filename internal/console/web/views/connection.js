// The state of a read, as a dot and a word, and the reason if it is not well.
import { fill, h, refill } from "../ui/dom.js";
import { number } from "../ui/format.js";
import { facts, notice, problemNotice } from "../ui/notice.js";

const BEHIND = "Kafka has not answered the gateway for some seconds, so records may be missing. They will follow.";
const QUEUED = "Other tabs are using this browser's few connections to the gateway. Click here to go on in this one.";

export class Connection {
  state = "";
  #heldBack = 0;
  #light = h("span", { class: "status", role: "status" });
  #counts = h("div", { class: "grow" });
  reason = h("div");

  /** The line above a list of records. @param {import("../ui/dom.js").Child[]} actions */
  bar(...actions) {
    return h("div", { class: "row" }, this.#light, this.#counts, ...actions);
  }

  /** @param {string} state @param {HTMLElement} [reason] */
  enter(state, reason) {
    this.state = state;
    this.#light.dataset.state = state;
    refill(this.#light, state);
    refill(this.reason, reason);
  }

  /** @param {import("../api/follow.js").Message} message @param {string} healthyState */
  take(message, healthyState) {
    if (message.type === "record" || message.type === "failure") return;
    if ("counts" in message) this.#heldBack = message.counts.held_back ?? 0;
    if (message.type === "reconnecting") this.enter("Reconnecting", problemNotice(message.problem));
    else if (message.type === "queued") this.enter("Waiting", notice("info", QUEUED));
    else if (message.stalled) this.enter("Behind", notice("warning", BEHIND));
    else this.enter(healthyState);
  }

  /** @param {Parameters<typeof facts>[0]} counts */
  count(counts) {
    const heldBack = { "offsets wait behind an open transaction": this.#heldBack > 0 && number(this.#heldBack) };
    fill(this.#counts, facts({ ...counts, ...heldBack }, "counts"));
  }
}
