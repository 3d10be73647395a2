import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  bash,
  choose,
  column,
  counted,
  curlOffered,
  download,
  eventually,
  go,
  keysIn,
  press,
  see,
  status,
} from "./browser.js";
import { proxyFor, swallow } from "./proxy.js";
import { gateway, visit } from "./suite.js";

const START = Math.floor(Date.now() / 60_000 - 600) * 60_000;
const shownTime = (milliseconds) => new Date(milliseconds).toISOString().replace("T", " ").slice(0, -1);

/** 12,000 records, a second apart, in uneven partitions. Every other one is a tombstone. */
await gateway.create(
  "orders",
  Array.from({ length: 12_000 }, (_, n) => ({
    key: `k${n}`,
    value: n % 2 ? null : { n, note: n === 40 ? "Rare" : "" },
    headers: n % 5000 === 1 ? { flag: "on" } : null,
    partition: [0, 1, 1, 2, 1, 1, 1][n % 7],
    timestamp: START + 1000 * n,
  })),
  { partitions: 4 },
);

async function searchFor(page, fields) {
  for (const [label, text] of Object.entries(fields))
    await page.getByRole("textbox", { name: label, exact: true }).fill(text);
  await press(page, "Search");
  await status(page, "Done");
  return column(page, "key");
}

test("a whole topic is searched by field, text, header, key and time", async (t) => {
  const page = await visit(t, "topics/orders/search");
  await status(page, "Done");
  assert.deepEqual((await column(page, "key")).slice(0, 3), ["k11999", "k11998", "k11997"]);
  assert.deepEqual(await searchFor(page, { "Filter (CEL)": "value.n < 5" }), ["k4", "k2", "k0"]);
  assert.equal(await counted(page, "examined"), "12,000");
  assert.deepEqual(await searchFor(page, { "Filter (CEL)": 'key in ["k1", "value"]' }), ["k1"]);
  assert.deepEqual(await searchFor(page, { "Filter (CEL)": "value.note in ['Rare', 'tombstone']" }), ["k40"]);
  assert.deepEqual(await searchFor(page, { "Filter (CEL)": "", Text: "rare" }), ["k40"]);
  assert.deepEqual(await searchFor(page, { Text: "", Header: "flag:on" }), ["k10001", "k5001", "k1"]);
  assert.deepEqual(await searchFor(page, { Header: "", "Exact key": "k77" }), ["k77"]);
  const [time] = await column(page, "time");
  assert.equal(time, shownTime(START + 77_000));
  const span = { "Exact key": "", "From (UTC)": time, "Until (UTC)": shownTime(START + 81_000).slice(0, -4) };
  assert.deepEqual(await searchFor(page, span), ["k80", "k79", "k78", "k77"]);

  await press(page, "k80");
  await page.getByRole("link", { name: "Records around it" }).click();
  await eventually(async () => (await column(page, "key")).slice(9, 12), ["k73", "k80", "k87"]);
  await searchFor(page, { "Until (UTC)": "2027-01-01 00:00", "From (UTC)": "2027-01-02" });
  await see(page, "No record matches");
  await page.getByLabel("Until (UTC)").fill("soon");
  await press(page, "Search");
  await see(page.getByRole("alert"), '“Until (UTC)” "soon"');
});

test("pages neither skip nor repeat, with ties and disorder in time, and each has a command", async (t) => {
  const time = (n) => START + (n < 600 ? 0 : n % 50 === 0 ? -n : n);
  const records = Array.from({ length: 1300 }, (_, n) => ({
    key: `k${n}`,
    value: "v",
    partition: n % 70,
    timestamp: time(n),
  }));
  await gateway.create("paged", records, { partitions: 70 });
  const page = await visit(t, "topics/paged/search");
  const isLast = (name) => page.getByRole("button", { name }).isDisabled();
  for (const [onwards, back] of [
    ["Earlier", "Later"],
    ["Later", "Earlier"],
  ]) {
    const pages = [];
    for (;;) {
      await status(page, "Done");
      if (pages.length === 0) assert.ok(await isLast(back));
      pages.push(keysIn(bash(await curlOffered(page))));
      assert.equal(await counted(page, "shown"), String(pages.at(-1).length));
      if (await isLast(onwards)) break;
      await press(page, onwards);
    }
    assert.equal(pages.length, 3);
    assert.deepEqual(pages.flat().sort(), records.map(({ key }) => key).sort());
  }
  const shown = await column(page, "key");
  await page.reload();
  await eventually(() => column(page, "key"), shown);
});

test("a search shows how far it is, and can be stopped and taken up again", async (t) => {
  const proxy = await proxyFor(t, gateway);
  const stalled = proxy.once(/stream.*from=0:333,/, swallow); // its second read
  const page = await visit(t, "topics/orders/search?order=oldest&header=flag", proxy);
  await stalled;
  await eventually(() => counted(page, "examined"), "999");
  await press(page, "Stop");
  assert.equal(await counted(page, "offsets to go"), "11,001");
  proxy.mend();
  await press(page, "Go on");
  await status(page, "Done");
  assert.deepEqual(await column(page, "key"), ["k1", "k5001", "k10001"]);
});

test("the rows shown, or a whole result, are saved as a file that posts back exactly", async (t) => {
  const headers = '[{"key":"h","value":null},{"key":"h","value":""}]';
  const odd = `[{"key":"a","value":{"n": 9007199254740993},"headers":${headers},"timestamp":${START + 9}},
    {"key":"a","value":null,"timestamp":${START}},{"key":null,"value":"null"},{"key_base64":"/w==","value":""}]`;
  await gateway.create("odd", odd);
  await Promise.all([gateway.create("odd-copy"), gateway.create("orders-copy", [], { partitions: 4 })]);
  const page = await visit(t, "");
  for (const [topic, scope, count] of [
    ["odd", "rows", "4"],
    ["orders", "whole", "12,000"],
  ]) {
    await go(page, `topics/${topic}/search`);
    await status(page, "Done");
    await press(page, "Save");
    await page.getByLabel("Records to save").selectOption(scope);
    const name = await download(page, "Save the file", gateway.folder);
    assert.equal(keysIn(readFileSync(join(gateway.folder, name), "utf8")).length.toLocaleString("en"), count);
    await go(page, `topics/${topic}-copy/produce`);
    await choose(page, gateway.folder, name);
    await page.getByRole("button", { name: "Send and delete" }).click();
    await see(page, `Wrote ${count} records`);
    const raw = (of) => gateway.raw(of, "%p %K:%k %S:%s %h %T").sort((a, b) => a[0] - b[0]);
    await eventually(() => raw(`${topic}-copy`), raw(topic));
  }
});
