// The console on gateways that an operator has set up: keys, policies, schemas and metrics.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { bash, column, dialog, eventually, go, press, rows, see, status, tab } from "./browser.js";
import { configured, gatewayFor, keyEntry, serverFor } from "./gateway.js";
import { gateway, visit } from "./suite.js";

const chart = (page, name) => page.getByRole("region", { name });

test("a topic under an operator's policy shows its steps, and a table to refresh", async (t) => {
  const policy = "transforms=guard\ntransforms.guard.type=TombstoneHandler\ntransforms.guard.behavior=ignore\n";
  const own = await gatewayFor(t, { flags: ["--policy=policy.properties"], files: { "policy.properties": policy } });
  await own.create("users", [{ key: "ada", value: "1" }]);
  const page = await visit(t, "topics/users/details", own);
  await see(page, "ignore, under 1 policy step");
  await see(page.getByRole("row", { name: "guard" }), "TombstoneHandler");
  await tab(page, "Table");
  await status(page, "Snapshot");
  await own.write("users", [{ key: "bob", value: "2" }]);
  await press(page, "Refresh");
  await press(page, "bob");
  await press(page, "Delete");
  await press(page, "Write the tombstone");
  await eventually(() => column(page, "key"), ["ada"]);
});

const SCHEMAS = [
  { id: 1, subject: "orders-key", version: 1, schema: '"string"' },
  {
    id: 2,
    subject: "orders-value",
    version: 1,
    schema: '{"type":"record","name":"Order","fields":[{"name":"n","type":"long"}]}',
  },
  ...["key", "value"].map((part, i) => ({
    id: 3 + i,
    subject: `events-${part}`,
    version: 1,
    schemaType: "PROTOBUF",
    schema: 'syntax = "proto3"; message First { string a = 1; } message Second { string a = 1; string b = 2; }',
  })),
  { id: 5, subject: "orders-key", version: 2, schema: '{"type":"string","doc":"again"}' },
];

function registry(request, response) {
  const { pathname } = new URL(request.url, "http://registry");
  const [, kind, name, , version] = pathname.replace("/schemas/", "/").split("/");
  const all = SCHEMAS.filter(({ id, subject }) => (kind === "ids" ? String(id) : subject) === name);
  const one = all.find((schema) => String(schema.version) === version) ?? all.at(-1);
  const list = kind === "ids" ? all : all.map((schema) => schema.version);
  response.end(JSON.stringify(pathname.endsWith("/versions") ? list : one));
}

test("records with schemas are shown decoded, edited and deleted", async (t) => {
  const topics = [{ name: "orders", "key.format": "schema", "value.format": "schema" }];
  const own = await gatewayFor(t, configured({ topics }, `--schema-registry=${await serverFor(t, registry)}`));
  await own.create("orders", '[{"key":"a","value":{"n":9007199254740993}}]');
  const page = await visit(t, "topics/orders/table", own);
  await eventually(() => rows(page), [['"a"', '{"n":9007199254740993}']]);
  await press(page, '"a"');
  await see(page, "by schema 2");
  await press(page, "Edit");
  const review = async (value) => {
    await page.getByRole("textbox", { name: "Value" }).fill(value);
    await press(page, "Review");
  };
  await review("null");
  await see(page, "To write a tombstone, use Delete");
  await review('{"n":"x"}');
  await press(page, "Write");
  await see(page, "schema_mismatch");
  await press(dialog(page, "Write this value?"), "Cancel");
  await review('{"n":9007199254740995}');
  await press(page, "Write");
  await eventually(() => rows(page), [['"a"', '{"n":9007199254740995}']]);
  await press(page, '"a"');
  await press(page, "Delete");
  await press(page, "Write the tombstone");
  await see(page, "No live keys");

  bash(`echo plain:value | kcat -P -K : -b ${own.broker} -t orders`);
  await page.getByRole("button", { name: "undecoded" }).click();
  for (const name of ["Delete", "Write the tombstone"]) await press(page, name);
  await eventually(() => own.raw("orders").at(-1), "plain=-1:");

  await own.create("headed");
  const headers = [{ key: "__key_schema_id", value_base64: "AAAAAAE=" }];
  await own.request("POST", "headed/records?key.format=schema", { key: "h", value: "v", headers });
  await go(page, "topics/headed/table?key.format=schema");
  for (const name of ['"h"', "Delete", "Write the tombstone"]) await press(page, name);
  await eventually(() => own.raw("headed", "%k %S %h").at(-1).split("=")[0], "\x02h -1 __key_schema_id");

  await own.create("plain", [{ key: "raw", value: "no schema" }]);
  await go(page, "topics/plain/stream?value.format=schema");
  await see(page, "undecoded");
  await press(page, "raw");
  const [{ value_error }] = await own.read("plain", "value.format=schema");
  await see(dialog(page, "Record"), value_error);
});

/** Confluent's framing of the Protobuf message Second, whose fields are given as their bytes. */
const second = (id, fields) => `\0\0\0\0${String.fromCharCode(id)}\x02\x02${fields}`;

test("an edit keeps a Protobuf record's messages, and bytes that its JSON would not give again", async (t) => {
  const topics = [{ name: "events", "key.format": "schema", "value.format": "schema" }];
  const own = await gatewayFor(t, configured({ topics }, `--schema-registry=${await serverFor(t, registry)}`));
  const [inOrder, outOfOrder] = ["\n\x01k\x12\x011", "\x12\x012\n\x01k"];
  const stored = [inOrder, outOfOrder].map((fields) => [second(3, fields), second(4, fields)]);
  await own.create("events");
  for (const [key, value] of stored) {
    execFileSync("kcat", ["-P", "-b", own.broker, "-t", "events", "-K|", "-D;"], { input: `${key}|${value}` });
  }
  const page = await visit(t, "topics/events/table", own);
  const editor = dialog(page, "Edit a value");
  for (const [i, [key]] of [...stored].entries()) {
    const json = `{"a":"k","b":"${i + 1}"}`;
    for (const name of [json, "Edit"]) await press(page, name);
    assert.equal(await editor.getByText("may hold more than this JSON shows").count(), i);
    if (i === 1) {
      await press(page, "Review");
      await see(editor, "The value is unchanged");
    }
    await editor.getByRole("textbox").fill('{"a":"new"}');
    for (const name of ["Review", "Write"]) await press(page, name);
    await eventually(async () => (await rows(page))[0], [json, '{"a":"new","b":""}']);
    for (const name of [json, "Delete", "Write the tombstone"]) await press(page, name);
    await eventually(async () => (await rows(page)).length, 1 - i);
    stored.push([key, second(4, "\n\x03new")], [key, null]);
  }
  const records = await own.read("events", "key.format=base64&value.format=base64");
  assert.deepEqual(
    records.map(({ key_base64, value_base64 }) => [atob(key_base64), value_base64 ? atob(value_base64) : null]),
    stored,
  );
});

test("a key of another version than the operator's is deleted, and not its namesake", async (t) => {
  const topics = [{ name: "orders", "key.format": "schema", "key.schema.id": 5 }];
  const own = await gatewayFor(t, configured({ topics }, `--schema-registry=${await serverFor(t, registry)}`));
  await own.create("orders", [{ key: "a", value: "new" }]);
  execFileSync("kcat", ["-P", "-b", own.broker, "-t", "orders", "-K|"], { input: "\0\0\0\0\x01\x02a|old" });
  const page = await visit(t, "topics/orders/table", own);
  await page.getByText("old", { exact: true }).click();
  await press(page, "Delete");
  await see(page, "Before");
  await page.getByRole("button", { name: "Write the tombstone" }).click();
  await eventually(() => rows(page), [['"a"', "new"]]);

  await press(page, "Add key");
  await dialog(page, "Add a key").getByLabel("Key").fill("."); // which a browser would take out of the path
  for (const name of ["Review", "Write"]) await press(page, name);
  await eventually(() => column(page, "key"), ['"."', '"a"']);
});

const THREE_WITH_A_TOMBSTONE = ["1", "2", null].map((value) => ({ key: "k", value }));

test("activity charts records, tombstones and errors from the metrics", async (t) => {
  await gateway.create("busy", THREE_WITH_A_TOMBSTONE);
  const page = await visit(t, "activity");
  await see(chart(page, "Errors"), "0 in all");
  await chart(page, "By topic").focus();
  await gateway.write("busy", THREE_WITH_A_TOMBSTONE);
  await assert.rejects(gateway.read("missing"));
  await see(chart(page, "Records written"), "· 3 in all");
  await see(chart(page, "Tombstones written"), "· 1 in all");
  await see(chart(page, "Errors"), "· 1 in all");
  await see(chart(page, "By error"), "topic_not_found");
  assert.equal(await page.locator(":focus").getAttribute("aria-label"), "By topic");
});

test("without metrics and under a rate limit, activity shows offsets and calls them that", async (t) => {
  const reader = { ...keyEntry("reader", ["*"], ["consume"]), limits: { requests_per_second: 4 } };
  const keys = [reader, keyEntry("admin", ["*"], ["admin", "produce", "delete"])];
  const own = await gatewayFor(t, { ...configured({ auth: { keys } }), token: "admin-secret" });
  await Promise.all(["a", "b", "c", "d", "busy"].map((name) => own.create(name)));
  const page = await visit(t, "activity", own);
  await page.getByLabel("API key or token").fill("reader-secret");
  await press(page, "Sign in");
  await see(page, "so does each transaction's marker");
  await see(chart(page, "Offsets added"), "0 in all");
  await own.write("busy", THREE_WITH_A_TOMBSTONE);
  await see(chart(page, "Offsets added"), "· 3 in all");
  assert.equal(await page.getByText(/Records|Tombstones/).count(), 0);
});

test("a group's lag is shown, and its offsets are reset as previewed", async (t) => {
  await gateway.create("jobs", THREE_WITH_A_TOMBSTONE);
  const name = "<b>night/shift</b>";
  bash(`curl -s '${gateway.url}/v1/topics/jobs/stream?group=${encodeURIComponent(name)}&limit=1'`);
  const page = await visit(t, "topics/jobs/groups");
  const figures = async () => (await chart(page, name).locator("dd").allTextContents()).slice(1);
  await eventually(figures, ["0", "3"]);
  await press(page, "Reset");
  await dialog(page, "Reset this group?").getByRole("combobox").selectOption("at");
  await page.getByLabel("partition:offset pairs").fill("0:2");
  await page.keyboard.press("Tab");
  await eventually(() => chart(page, "New offsets").locator("td").allTextContents(), ["0", "2", "1"]);
  await press(page, "Reset the offsets");
  await eventually(figures, ["0", "1"]);
  assert.equal(bash(`kcat -b ${gateway.broker} -G '${name}' -c 1 -q -f %o jobs`), "2");
});

test("a gateway that hangs is not called live, and the page recovers by itself", async (t) => {
  const own = await gatewayFor(t);
  await own.create("hung");
  const page = await visit(t, "topics/hung/details", own);
  await page.clock.install();
  await tab(page, "Stream");
  await status(page, "Live");
  own.signal("SIGSTOP");
  const after = (milliseconds, shown) =>
    eventually(() => page.clock.fastForward(milliseconds).then(() => page.getByText(shown).first().isVisible()), true);
  await after(9000, "Reconnecting");
  await tab(page, "Produce");
  await see(page, "Loading…");
  await after(21_000, "Trying again: the gateway does not answer");
  own.signal("SIGCONT");
  await page.getByLabel("Records").fill("a|1");
  await eventually(() => rows(page), [["a", "1"]]);
  assert.equal(await page.getByText("Trying again").count(), 0);
});
