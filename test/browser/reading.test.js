import assert from "node:assert/strict";
import { test } from "node:test";
import {
  bash,
  column,
  counted,
  curlOffered,
  eventually,
  go,
  keysIn,
  press,
  rows,
  see,
  status,
  tab,
} from "./browser.js";
import { gatewayFor, numbered } from "./gateway.js";
import { proxyFor } from "./proxy.js";
import { browser, gateway, visit } from "./suite.js";

const TOMBSTONE = "null · tombstone";

test("null, empty, the text null and binary differ in keys, values and headers", async (t) => {
  const headers = [
    { key: "a", value: null },
    { key: "b", value: "" },
    { key: "c", value: "null" },
    { key: "d", value_base64: "/wA=" },
  ];
  await gateway.create("kinds", [
    { key: "blank", value: " \n", headers },
    { key_base64: "/w==", value_base64: "/wA=" },
    { key: "null", value: "null" },
    { key: "", value: "" },
    { key: null, value: null },
  ]);
  const page = await visit(t, "topics/kinds/stream");
  await eventually(
    () => rows(page),
    [
      ["null", TOMBSTONE],
      ["empty", "empty"],
      ["“null”text", "“null”text"],
      ["binaryff", "binaryff 00"],
      ["blank", "“ ␊”text"],
    ],
  );
  await press(page, "blank");
  assert.deepEqual(await page.locator("dialog td").allTextContents(), ["null", "empty", "“null”text", "binaryff 00"]);
});

test("a record's detail keeps every digit and the order of members, and can be linked to", async (t) => {
  const value = '{"b":9223372036854775807,"2":[],"1":[1.10,"a\\",{"]}';
  await gateway.create("digits", `[{"key":"k","value":${value}},{"key":"next","value":"v"}]`);
  const page = await visit(t, "topics/digits/stream");
  await press(page, "k");
  assert.equal(
    await page.locator("dialog pre").nth(1).textContent(),
    '{\n  "b": 9223372036854775807,\n  "2": [],\n  "1": [\n    1.10,\n    "a\\",{"\n  ]\n}',
  );
  await press(page, "Copy as JSON");
  await eventually(
    () => page.evaluate(async (text) => (await navigator.clipboard.readText()).includes(text), value),
    true,
  );
  await page.getByRole("link", { name: "Link to this record" }).click();
  await status(page, "Ended");
  assert.deepEqual(await rows(page), [["k", value]]);
});

test("offsets past 2^53 keep every digit", async (t) => {
  await gateway.create("far", [{ key: "k", value: "v" }]);
  const page = await visit(t, "");
  await page.route(/\/v1\/topics\/far(\/stream)?(\?|$)/, async (route) => {
    const url = route.request().url();
    const response = await route.fetch({ url: url.includes("stream") ? `${url}&follow=false` : url });
    await route.fulfill({
      response,
      body: (await response.text()).replace(/offset":\d+/g, 'offset":9007199254740993'),
    });
  });
  await go(page, "topics/far/details");
  await see(page, "9,007,199,254,740,993");
  await tab(page, "Stream");
  await eventually(() => column(page, "offset"), ["9007199254740993"]);
});

test("markup in keys, values, headers and errors stays text", async (t) => {
  const markup = '<img src=x onerror="document.title=1"><b>bold</b>\n\nevent: end';
  const shown = markup.replaceAll("\n", "␊");
  await gateway.create("markup", [{ key: markup, value: markup, headers: [{ key: markup, value: markup }] }]);
  const page = await visit(t, "");
  for (const tab of ["stream", "table"]) {
    await go(page, `topics/markup/${tab}`);
    await page.locator(`.tabs [aria-current][href$=${tab}]`).waitFor();
    await press(page, shown);
    assert.deepEqual(await page.locator("dialog :is(pre, th, td)").allTextContents(), [markup, markup, shown, shown]);
    assert.equal(await page.locator(":is(main, dialog) :is(img, b)").count(), 0);
  }
  await go(page, "topics/markup/stream?from=<b>x</b>");
  await see(page.getByRole("alert"), '“From” "<b>x</b>"');
});

test("the policy makes the browser refuse markup from a string", async (t) => {
  const page = await browser.newPage();
  t.after(() => page.close());
  await page.goto(gateway.url);
  await assert.rejects(
    page.evaluate(() => document.body.insertAdjacentHTML("beforeend", "<b>x</b>")),
    /TrustedHTML/,
  );
});

test("start, behaviour and filters are counted, shared by URL and offered as curl", async (t) => {
  await gateway.create("plans", [
    { key: "a", value: { plan: "pro" } },
    { key: "b", value: { plan: "free" } },
    { key: "c", value: null },
    { key: "d", value: { plan: "pro" } },
  ]);
  const page = await visit(t, "topics/plans/stream?last=1");
  await eventually(() => column(page, "key"), ["d"]);
  await page.getByLabel("Start").selectOption("earliest");
  await page.getByLabel("Tombstones").selectOption("ignore");
  await page.getByLabel("Filter").fill("value.plan ==");
  await page.keyboard.press("Enter");
  await see(page.getByRole("alert"), "invalid_filter");
  await page.getByLabel("Filter").fill("value.plan == 'pro'");
  await page.keyboard.press("Enter");
  await status(page, "Live");

  const shared = await visit(t, page.url().split("#/")[1]);
  await eventually(() => column(shared, "key"), ["d", "a"]);
  const counts = () =>
    Promise.all(["delivered", "tombstones dropped", "filtered"].map((name) => counted(shared, name)));
  await eventually(counts, ["2", "1", "1"]);
  const command = await curlOffered(shared);
  await gateway.write("plans", [{ key: "later", value: { plan: "pro" } }]);
  assert.deepEqual(keysIn(bash(command)), ["a", "d"]);
});

test("a view that puts its state in the URL does not undo a move away from it", async (t) => {
  await gateway.create("left");
  const page = await visit(t, "topics/left/stream");
  await status(page, "Live");
  // The page hears of a new URL in a later task, and a view may come to an end of loading before that.
  await page.evaluate(() => {
    location.assign("#/topics/left/details");
    document.querySelector("main form").dispatchEvent(new Event("change"));
  });
  assert.equal(await page.evaluate(() => location.hash), "#/topics/left/details");
  await see(page, "Cleanup policy");
});

test("a shared URL keeps repeated keys, formats and an end", async (t) => {
  await gateway.create("shared", [{ key: "", value: "v" }, ...numbered(0, 3)]);
  const page = await visit(t, "topics/shared/stream?key=k0&key=k2&key=&follow=false&value.format=base64");
  for (let visits = 0; visits < 2; visits++) {
    await status(page, "Ended");
    assert.deepEqual(
      await rows(page),
      ["k2", "k0", "empty"].map((key) => [key, "binary76"]),
    );
    await page.reload();
  }
});

test("spaces and unseen characters show, and bytes can be seen as text, hex or an integer", async (t) => {
  const keys = ["bob", "bob ", "bob\u200b\u3164"].map((key) => ({ key, value: "v" }));
  await gateway.create("views", [...keys, { key_base64: "//////////4=", value: "é" }, { key: "\0\0\0*", value: "v" }]);
  const page = await visit(t, "topics/views/stream");
  await eventually(async () => (await column(page, "key")).slice(2), ["bob‹U+200B›‹U+3164›", "“bob ”text", "bob"]);
  await page.getByText("More options").click();
  await page.getByLabel("Show keys as").selectOption("integer");
  await eventually(async () => (await column(page, "key")).slice(0, 3), ["42", "-2", "not 1, 2, 4 or 8 bytes"]);
  await press(page, "-2");
  for (const [view, shown] of [
    ["hex", /^0000 {2}c3 a9 +··$/],
    ["integer", /^-15447$/],
    ["text", /^é$/],
  ]) {
    await page.getByLabel("Show value as").selectOption(view);
    assert.match(await page.locator("dialog pre").nth(1).textContent(), shown);
  }
});

test("rows hold still under the pointer", async (t) => {
  await gateway.create("held", numbered(0, 2));
  const page = await visit(t, "topics/held/stream");
  await page.getByRole("button", { name: "k0" }).hover();
  await gateway.write("held", numbered(2, 6000));
  await eventually(() => counted(page, "delivered"), "6,000");
  await see(page, "Held still under the pointer");
  await page.mouse.down();
  await page.mouse.up();
  assert.equal(await page.locator("dialog pre").first().textContent(), "k0");
  await press(page, "Close");
  assert.equal((await column(page, "key"))[0], "k5999");
});

test("a pause holds records back, resuming loses none, and leaving frees its place among the tabs", async (t) => {
  await gateway.create("paused", numbered(0, 1));
  const [page, witness] = [await visit(t, "topics/paused/stream"), await visit(t, "topics/paused/stream")];
  await eventually(() => column(page, "key"), ["k0"]);
  await press(page, "Pause");
  await gateway.write("paused", numbered(1, 3));
  await eventually(() => column(witness, "key"), ["k2", "k1", "k0"]);
  await status(page, "Paused");
  assert.deepEqual(await column(page, "key"), ["k0"]);
  await press(page, "Resume");
  await eventually(() => column(page, "key"), ["k2", "k1", "k0"]);

  await witness.evaluate(() => {
    window.queue = new BroadcastChannel("streams");
    window.queue.onmessage = ({ data }) => Object.assign(window, { queued: data.queued });
  });
  await press(page, "Pause");
  await gateway.write("paused", numbered(3, 4));
  await see(witness, "k3");
  await tab(page, "Details");
  await eventually(() => witness.evaluate(() => window.queued), false);
});

test("events are read as the HTML standard has them, whatever a proxy adds", async (t) => {
  await gateway.create("framed", numbered(0, 2));
  const page = await visit(t, "");
  await page.route(/framed\/stream/, async (route) => {
    const response = await route.fetch();
    const events = (await response.text()).replaceAll('data: {"key"', 'data:{\rdata\ndata:"key"');
    await route.fulfill({ response, body: `\ufeff: keep-alive\n\nretry: 1\n\n${events}`.replaceAll("\n", "\r\n") });
  });
  await go(page, "topics/framed/stream?follow=false");
  await status(page, "Ended");
  assert.deepEqual(await column(page, "key"), ["k1", "k0"]);
});

test("a stream stops after its limit, however often it reconnects", async (t) => {
  await gateway.create("limited", numbered(0, 2));
  const proxy = await proxyFor(t, gateway);
  const page = await visit(t, "topics/limited/stream?limit=3", proxy);
  await eventually(() => counted(page, "delivered"), "2");
  proxy.cut();
  await gateway.write("limited", numbered(2, 6));
  proxy.mend();
  await status(page, "Ended");
  assert.deepEqual(await column(page, "key"), ["k2", "k1", "k0"]);
});

test("under fail, the tombstone is shown and can be skipped", async (t) => {
  await gateway.create("strict", [...numbered(0, 1), { key: "gone", value: null }, ...numbered(1, 2)]);
  const page = await visit(t, "topics/strict/stream?tombstones=fail");
  await see(page.getByRole("alert"), "partition 0, offset 1 is a tombstone");
  await see(page.getByRole("alert"), "Its key is gone");
  assert.deepEqual(await column(page, "key"), ["k0"]);
  await press(page, "Skip it and go on");
  assert.equal(await page.locator(":focus").textContent(), "Pause");
  await eventually(() => column(page, "key"), ["k1", "k0"]);
});

test("a long stream keeps its newest records, and only those in sight as elements", async (t) => {
  await gateway.create("long", numbered(0, 6000));
  const page = await visit(t, "topics/long/stream?from=earliest");
  await eventually(() => counted(page, "delivered"), "6,000");
  assert.equal(await counted(page, "newest kept"), "5,000");
  assert.equal((await column(page, "key"))[0], "k5999");
  await page.locator(".grid").evaluate((grid) => grid.scrollTo(0, grid.scrollHeight));
  await eventually(async () => (await column(page, "key")).at(-1), "k1000");
  assert.ok((await rows(page)).length < 50);
});

test("the stream and the table go through a restart with no gap or repeat", async (t) => {
  const own = await gatewayFor(t);
  await own.create("users", numbered(0, 2), { cleanup: "compact" });
  const [stream, table] = [
    await visit(t, "topics/users/stream?from=latest", own),
    await visit(t, "topics/users/table", own),
  ];
  await Promise.all([status(stream, "Live"), status(table, "Live")]);
  await own.write("users", numbered(2, 3));
  await own.stop();
  await Promise.all([status(stream, "Reconnecting"), status(table, "Reconnecting")]);
  await browser.setOffline(true); // so that they miss the next write
  await own.start();
  await own.write("users", [{ key: "k0", value: null }, ...numbered(3, 4)]);
  await browser.setOffline(false);
  await eventually(() => column(stream, "key"), ["k3", "k0", "k2"]);
  await eventually(() => column(table, "key"), ["k1", "k2", "k3"]);
  await Promise.all([status(stream, "Live"), status(table, "Live")]);
});

test("when a topic is made anew, the table starts afresh and the stream says that it cannot go on", async (t) => {
  const [old, fresh] = [await gatewayFor(t), await gatewayFor(t)];
  await old.create("users", numbered(0, 2));
  await fresh.create("users", numbered(5, 6));
  const [stream, table] = [await visit(t, "topics/users/stream", old), await visit(t, "topics/users/table", old)];
  await Promise.all([status(stream, "Live"), status(table, "Live")]);
  await Promise.all([old.stop(), fresh.stop()]);
  fresh.url = old.url;
  await fresh.start();
  await eventually(() => column(table, "key"), ["k5"]);
  await see(stream.getByRole("alert"), "cursor_gone");
  await press(stream, "Start again");
  await eventually(() => column(stream, "key"), ["k5"]);
});
