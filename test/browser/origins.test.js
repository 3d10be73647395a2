// Pages on other origins, with nothing but the browser's own EventSource and fetch.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { eventually, launch, pageFor } from "./browser.js";
import { gatewayFor, serverFor } from "./gateway.js";

const browser = await launch();
after(() => browser.close());

const blankPage = (_, response) => response.setHeader("Content-Type", "text/html").end("<title>App</title>");

/** A gateway that lists one origin, and a page on that origin. */
async function setUp(t, records) {
  const origin = await serverFor(t, blankPage);
  const gateway = await gatewayFor(t, { flags: [`--cors-origins=${origin}`] });
  await gateway.create("users", records);
  return { gateway, topic: `${gateway.url}/v1/topics/users`, page: await pageFor(t, browser, origin) };
}

function listen(page, url) {
  return page.evaluate((from) => {
    const [source, seen] = [new EventSource(from), []];
    source.onmessage = ({ data }) => seen.push([JSON.parse(data).key, JSON.parse(data).value]);
    source.addEventListener("failure", ({ data }) => seen.push(JSON.parse(data).problem.code));
    Object.assign(window, { source, seen });
  }, url);
}

const seen = (page) => page.evaluate(() => window.seen);
const stateOf = (page) => page.evaluate(() => ["connecting", "open", "closed"][window.source.readyState]);

function post(page, url, records) {
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(records) };
  return page.evaluate(async ([to, options]) => (await fetch(to, options)).json(), [url, request]);
}

test("a listed page writes, gets tombstones in onmessage, and misses nothing in a restart", async (t) => {
  const { gateway, topic, page } = await setUp(t, [{ key: "before", value: "0" }]);
  await listen(page, `${topic}/stream?from=latest&tombstones=pass`);
  await eventually(() => stateOf(page), "open");
  assert.equal((await post(page, `${topic}/records`, [{ key: "a", value: null }])).tombstones, 1);
  await eventually(() => seen(page), [["a", null]]);

  await gateway.stop();
  await eventually(() => stateOf(page), "connecting");
  await browser.setOffline(true); // so that it misses the next write
  await gateway.start();
  await gateway.write("users", [{ key: "b", value: "" }]);
  await browser.setOffline(false);
  await post(page, `${topic}/records`, [{ key: "c", value: "null" }]);
  await eventually(
    () => seen(page),
    [
      ["a", null],
      ["b", ""],
      ["c", "null"],
    ],
  );
});

test("under fail, an EventSource hears why and stops for good", async (t) => {
  const { topic, page } = await setUp(
    t,
    ["1", null, "3"].map((value) => ({ key: "k", value })),
  );
  const statuses = [];
  page.on(
    "response",
    (response) =>
      response.url().includes("/stream") && response.request().method() === "GET" && statuses.push(response.status()),
  );
  await listen(page, `${topic}/stream?tombstones=fail`);
  await eventually(() => stateOf(page), "closed"); // from which an EventSource never reconnects
  assert.deepEqual(await seen(page), [["k", "1"], "tombstone"]);
  await eventually(() => statuses, [200, 204]);
});

test("a page on an unlisted origin can neither write nor read", async (t) => {
  const { gateway, topic } = await setUp(t, [{ key: "k", value: "private" }]);
  const page = await pageFor(t, browser, await serverFor(t, blankPage));
  await assert.rejects(post(page, `${topic}/records`, [{ key: "k", value: null }]), /Failed to fetch/);
  // This one needs no preflight, so it reaches the gateway, which must refuse it by itself.
  const [response] = await Promise.all([
    page.waitForResponse(/records$/),
    page.evaluate((url) => fetch(url, { method: "POST", mode: "no-cors", body: "line" }), `${topic}/records`),
  ]);
  assert.equal(response.status(), 403);
  assert.deepEqual(await gateway.pairs("users"), [["k", "private"]]);

  await assert.rejects(
    page.evaluate((url) => fetch(url), `${topic}/records`),
    /Failed to fetch/,
  );
  await listen(page, `${topic}/stream`);
  await eventually(() => stateOf(page), "closed");
  assert.deepEqual(await seen(page), []);
});
