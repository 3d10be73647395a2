// Shows the view that the URL names. The part after # is the whole of a view's state.
import { credential, Problem } from "./api/client.js";
import { element } from "./ui/dom.js";
import { problemNotice } from "./ui/notice.js";
import { activityView } from "./views/activity.js";
import { signInView } from "./views/sign-in.js";
import { topicView } from "./views/topic.js";
import { topicsView } from "./views/topics.js";

/**
 * @typedef {object} Visit One stay on a view.
 * @property {URLSearchParams} params The state that it began with.
 * @property {(params: URLSearchParams) => void} remember Puts new state in the URL.
 * @property {() => void} reload
 * @property {AbortSignal} signal Aborts when the user leaves.
 */

const main = element("main");
let leave = new AbortController();

async function show() {
  leave.abort();
  leave = new AbortController();
  const { signal } = leave;
  const [path, ...query] = location.hash.slice(1).split("?");
  const [, section = "", topic, tab] = path.split("/");
  /** @type {Visit} */
  const visit = {
    params: new URLSearchParams(query.join("?")),
    remember: (params) => history.replaceState(null, "", `#${path}${params.size ? `?${params}` : ""}`),
    reload: show,
    signal,
  };
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  markNavigation(section);
  const view = await build(visit, section, topic, tab).catch((error) =>
    error instanceof Problem && error.status === 401
      ? signInView(visit, error)
      : problemNotice(error, { "Try again": show }),
  );
  if (signal.aborted) return;
  main.replaceChildren(view);
  main.focus({ preventScroll: true });
  document.title = [tab, main.querySelector("h1")?.textContent, "Nullgate"].filter(Boolean).join(" · ");
}

/** @param {Visit} visit @param {string} section @param {string} [topic] @param {string} [tab] */
async function build(visit, section, topic, tab) {
  if (section === "activity") return activityView(visit);
  if (section === "sign-in") return signInView(visit);
  if (section === "topics" && topic) return topicView(visit, topic, tab);
  return topicsView(visit);
}

/** @param {string} section */
function markNavigation(section) {
  for (const name of ["topics", "activity", "sign-in"]) {
    element(`#to-${name}`).ariaCurrent = name === (section || "topics") ? "page" : null;
  }
  element("#to-sign-in").textContent = credential.get() ? "Signed in" : "Sign in";
}

addEventListener("hashchange", show);
show();
