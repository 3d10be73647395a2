// Chromium, and what the tests ask of a page.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import axe from "axe-core";
import { chromium } from "playwright-core";

export const PATIENCE_MS = Number(process.env.PATIENCE_MS ?? 60_000);

/** Starts the Chromium on PATH with one window, in which tests open tabs. Its headless shell takes far less time. */
export async function launch(program = "chromium-headless-shell") {
  const browser = await chromium.launchPersistentContext("", {
    executablePath: bash(`command -v ${program} || command -v chromium`).trim(),
    args: ["--disable-gpu", "--disable-software-rasterizer"],
    ignoreDefaultArgs: ["--disable-back-forward-cache"],
    viewport: { width: 1280, height: 900 },
    permissions: ["clipboard-read", "clipboard-write"],
  });
  browser.setDefaultTimeout(PATIENCE_MS);
  return browser;
}

/** Opens a page for one test, which fails if the page throws, breaks its policy or calls another host. */
export async function pageFor(t, browser, url) {
  const page = await browser.newPage();
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on(
    "console",
    (message) => /Content Security Policy|Trusted/.test(message.text()) && faults.push(message.text()),
  );
  page.on("request", (request) => /^https?:\/\/(?!127(\.\d+){3}:)/.test(request.url()) && faults.push(request.url()));
  t.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(url);
  return page;
}

/** Waits until `read` gives `expected`. */
export async function eventually(read, expected, patienceMs = PATIENCE_MS) {
  for (const deadline = Date.now() + patienceMs; ; await sleep(25)) {
    try {
      return assert.deepEqual(await read(), expected);
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

export const press = (scope, name) => scope.getByRole("button", { name, exact: true }).click();
export const see = (scope, text) => scope.getByText(text).first().waitFor();
export const status = (page, state) => page.locator(`.status[data-state=${state}]`).waitFor();
export const dialog = (page, name) => page.getByRole("dialog", { name, exact: true });
export const column = (page, name) => page.locator(`[role=cell].${name}`).allTextContents();
export const counted = (page, name) => page.locator(`.counts dt:text-is("${name}") + dd`).textContent();

/** A view stays until hashchange comes, which may be after `act` has ended. A test would then take it for the next one. */
async function leaveView(page, act) {
  await page.evaluate(() => {
    window.hasLeft = false;
    addEventListener("hashchange", () => Object.assign(window, { hasLeft: true }), { once: true });
  });
  await act();
  await eventually(() => page.evaluate(() => window.hasLeft), true);
}

/** Goes to another route of the console, with no reload. */
export const go = (page, route) => leaveView(page, () => page.goto(new URL(`#/${route}`, page.url()).href));

/** Goes to another of a topic's tabs. */
export async function tab(page, name) {
  const link = page.getByRole("navigation", { name: "Topic" }).getByRole("link", { name });
  await link.waitFor();
  await leaveView(page, () => link.click());
}

/** The grid's rows, each as its key and its value. */
export function rows(page) {
  return page
    .locator(".grid-body > *")
    .evaluateAll((all) => all.map((row) => [".key", ".value"].map((cell) => row.querySelector(cell).textContent)));
}

/** Opens the curl dialog, and returns one of its commands. */
export async function curlOffered(page, scope = page, index = 0) {
  await press(scope, "curl");
  const command = await dialog(page, "The same with curl").locator("pre").nth(index).textContent();
  await press(dialog(page, "The same with curl"), "Close");
  return command;
}

/** Runs a command as if it were pasted. */
export const bash = (command, options) =>
  execFileSync("bash", { input: command, stdio: "pipe", timeout: PATIENCE_MS, ...options }).toString();

export const keysIn = (ndjson) =>
  ndjson
    .trim()
    .split("\n")
    .map(JSON.parse)
    .filter(({ event }) => !event)
    .map(({ key }) => key);

/** Writes a file to a folder, and chooses it. */
export async function choose(page, folder, name, content) {
  if (content !== undefined) writeFileSync(join(folder, name), content);
  await page.locator("input[type=file]").setInputFiles(join(folder, name));
}

/** Drops a file on an element. */
export async function drop(target, name, content) {
  const dataTransfer = await target.evaluateHandle(
    (_, [named, bytes]) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([new Uint8Array(bytes)], named));
      return transfer;
    },
    [name, [...Buffer.from(content)]],
  );
  await target.dispatchEvent("drop", { dataTransfer });
}

/** Presses a button, and puts the file that it saves in a folder. Returns its name. */
export async function download(page, button, folder) {
  const [saved] = await Promise.all([page.waitForEvent("download"), press(page, button)]);
  await saved.saveAs(join(folder, saved.suggestedFilename()));
  return saved.suggestedFilename();
}

/**
 * Runs in the page, and takes every transition and finite animation to its end. Ending one can start
 * another in a descendant that inherits the colour, so it goes on until none is left.
 */
function finishAnimations() {
  const unfinished = ({ playState, effect }) =>
    playState === "running" && Number.isFinite(effect.getComputedTiming().endTime);
  for (;;) {
    const animations = document.getAnimations().filter(unfinished);
    if (animations.length === 0) return;
    for (const animation of animations) animation.finish();
  }
}

/** What axe-core finds that is serious or worse. */
export async function seriousFindings(page) {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  // Text that is still fading from one theme's colour to the other's has too little contrast.
  await page.evaluate(finishAnimations);
  const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ["violations"], preload: false }));
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => `${id}: ${html}: ${failureSummary}`));
}
