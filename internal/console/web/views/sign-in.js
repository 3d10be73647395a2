// Signing in with an API key or an OIDC token.
import { credential } from "../api/client.js";
import { listTopics } from "../api/topics.js";
import { button, fill, h } from "../ui/dom.js";
import { field, input } from "../ui/form.js";
import { problemNotice } from "../ui/notice.js";

/** @param {import("../app.js").Visit} visit @param {Error} [refusal] The 401 that stands in for another view. */
export function signInView(visit, refusal) {
  if (credential.get() && !refusal) return signedIn(visit);
  const token = input({ type: "password", required: true, pattern: "\\s*[!-~]+\\s*", title: "The key or token alone" });
  const outcome = h("div", {}, credential.get() && problemNotice(refusal));

  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    credential.set(token.value.trim());
    try {
      await listTopics();
      if (refusal) visit.reload();
      else location.hash = "#/";
    } catch (error) {
      credential.clear();
      fill(outcome, problemNotice(error));
    }
  }

  return h(
    "form",
    { class: "card narrow stack", onsubmit },
    h("h1", {}, "Sign in"),
    h(
      "p",
      { class: "muted" },
      "An operator makes a key with ",
      h("code", {}, "gateway key new"),
      ". What you enter stays in this tab.",
    ),
    field("API key or token", token),
    outcome,
    h("button", { class: "button primary" }, "Sign in"),
  );
}

/** @param {import("../app.js").Visit} visit */
function signedIn(visit) {
  const signOut = () => {
    credential.clear();
    visit.reload();
  };
  return h(
    "div",
    { class: "card narrow stack" },
    h("h1", {}, "Signed in"),
    h("p", { class: "muted" }, "This tab sends your key or token with each request, and forgets it when it closes."),
    button("Sign out", signOut),
  );
}
