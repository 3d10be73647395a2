// Shows the view that the URL names. The part after # is the whole of a view's state.
import { searchOf } from "./api/client.js";
import { session } from "./api/session.js";
import { element } from "./ui/dom.js";
import { labels } from "./ui/form.js";
import { loading, problemNotice } from "./ui/notice.js";
import { activityView } from "./views/activity.js";
import { showBackgroundWork } from "./views/background.js";
import { accountView, identify } from "./views/sign-in.js";
import { topicView } from "./views/topic.js";
import { topicsView } from "./views/topics.js";

/**
 * @typedef {object} Visit One stay on a view.
 * @property {URLSearchParams} params The state that it began with.
 * @property {(params: URLSearchParams, asStep?: boolean) => void} remember Puts new state in the URL, perhaps as a step for Back to undo.
 * @property {() => void} reload
 * @property {AbortSignal} signal Aborts when the user leaves.
 */

const main = element("main");
let leave = new AbortController();

async function show() {
  leave.abort();
  leave = new AbortController();
  const { signal } = leave;
  let { hash } = location;
  const [path, ...query] = hash.slice(1).split("?");
  const [, section = "", topic, tab] = path.split("/");
  /** @type {Visit} */
  const visit = {
    params: new URLSearchParams(query.join("?")),
    remember(params, asStep) {
      const url = `#${path}${searchOf(params)}`;
      // The URL changes before hashchange tells of it, and to write it then would bring the user back.
      if (signal.aborted || location.hash !== hash || url === hash) return;
      history[asStep ? "pushState" : "replaceState"](null, "", url);
      hash = location.hash;
    },
    reload: show,
    signal,
  };
  clear(section, topic);
  const view = await build(visit, section, topic, tab).catch((error) => problemNotice(error, { "Try again": show }));
  if (signal.aborted) return;
  main.replaceChildren(view);
  main.focus({ preventScroll: true });
  document.title = [tab, main.querySelector("h1")?.textContent, "Nullgate"].filter(Boolean).join(" · ");
}

/** Takes the last view away at once, since nothing keeps it true any more. @param {string} section @param {string} [topic] */
function clear(section, topic) {
  for (const dialog of document.querySelectorAll("dialog")) if (dialog.id !== "sign-in") dialog.close();
  for (const name of ["topics", "activity", "sign-in"]) {
    element(`#to-${name}`).ariaCurrent = name === (section || "topics") ? "page" : null;
  }
  labels.clear();
  if (topic && main.querySelector(".topic h1")?.textContent === topic)
    element(".topic > :last-child").replaceWith(loading());
  else main.replaceChildren(loading());
}

/** @param {Visit} visit @param {string} section @param {string} [topic] @param {string} [tab] */
async function build(visit, section, topic, tab) {
  if (section === "sign-in") return accountView(visit);
  if (!session.caller) await identify(visit.signal);
  if (section === "activity") return activityView(visit);
  if (section === "topics" && topic) return topicView(visit, topic, tab);
  return topicsView(visit);
}

addEventListener("hashchange", show);
showBackgroundWork(element("#background"));
show();
