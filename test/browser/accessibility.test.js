import assert from "node:assert/strict";
import { test } from "node:test";
import { dialog, eventually, go, pageFor, press, see, seriousFindings } from "./browser.js";
import { browser, gateway, visit } from "./suite.js";

/** Checks the page as it stands: wide and light, then narrow and dark. */
async function audit(page) {
  for (const [width, colorScheme] of [
    [380, "dark"],
    [1280, "light"],
  ]) {
    await page.setViewportSize({ width, height: 900 });
    await page.emulateMedia({ colorScheme });
    await page.locator(`html[data-theme=${colorScheme}]`).waitFor();
    assert.deepEqual(await seriousFindings(page), [], page.url());
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width, page.url());
  }
}

test("no view has a serious finding or scrolls sideways", async (t) => {
  const page = await visit(t, "");
  const open = async (route, text) => {
    await go(page, route);
    await see(page.locator("main"), text);
  };
  await see(page, "No topics yet");
  await audit(page);
  await gateway.create("users", [
    { key: "ada", value: { name: "Ada", seats: 1 }, headers: { reason: null } },
    { key: "bob", value: null },
    { key: "", value_base64: "/w==" },
  ]);
  await gateway.create("long".repeat(60));
  for (const [route, text] of [
    ["sign-in", "asks for no key"],
    ["topics", "warn"],
    ["topics/missing", "topic_not_found"],
    ["activity", "in all"],
    ["topics/users/details", "Leader"],
    ["topics/users/stream?tombstones=fail&partitions=0", "Its key is"],
    ["topics/users/search", "Done"],
    ["topics/users/groups", "No groups"],
    ["topics/users/table", "Add key"],
  ]) {
    await open(route, text);
    await audit(page);
  }
  for (const name of ["ada", "Edit"]) {
    await press(page, name);
    await audit(page);
  }
  await open("topics/users/produce?parse.key=true&null.marker=NULL&atomic=true", "Preview");
  await page.getByLabel("Records").fill("a\tNULL\noops");
  await see(page, "before the bad line");
  await audit(page);
  await open("topics/users/erase", "Nothing is checked yet");
  await page.getByRole("textbox", { name: "Keys" }).fill("ada\nnobody");
  await press(page, "Check");
  await see(page, "lost zeros");
  await audit(page);
});

test("a record can be reached, opened and left by keyboard alone", async (t) => {
  await gateway.create(
    "keys",
    Array.from({ length: 60 }, (_, i) => ({ key: `k${i}`, value: "v" })),
  );
  const page = await visit(t, "topics/keys/stream");
  const focused = () => page.evaluate(() => document.activeElement.textContent);
  await see(page, "k59");
  for (let tabs = 0; (await focused()) !== "k59"; tabs++) {
    assert.ok(tabs < 20, "Tab does not reach the first record");
    await page.keyboard.press("Tab");
  }
  for (let i = 0; i < 30; i++) await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await see(dialog(page, "Record"), "k29");
  await gateway.write("keys", [{ key: "new", value: "v" }]);
  await see(page.locator(".counts"), "61");
  await page.keyboard.press("Escape");
  await eventually(focused, "k29");
});

test("Show more hands the focus to the first topic that it adds", async (t) => {
  await Promise.all(Array.from({ length: 51 }, (_, i) => gateway.create(`many-${10 + i}`)));
  const page = await visit(t, "topics?q=many");
  await press(page, "Show more of 51");
  assert.equal(await page.evaluate(() => document.activeElement.title), "many-60");
});

test("a chosen theme outlasts a reload", async (t) => {
  const page = await visit(t, "");
  await press(page, "Dark theme");
  await page.reload();
  await eventually(() => page.evaluate(() => getComputedStyle(document.body).backgroundColor), "rgb(15, 20, 21)");
  await page.evaluate(() => localStorage.clear());
});

test("the API reference is drawn from openapi.yaml", async (t) => {
  const page = await pageFor(t, browser, `${gateway.url}/console/reference.html`);
  await page.getByText("Write a tombstone").click();
  await see(page, "As the Java client");
  await audit(page);
});
