// The console on gateways that an operator has set up: keys, policies, schemas and metrics.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { test } from "node:test";
import { bash, column, curlOffered, dialog, eventually, press, rows, see, status } from "./browser.js";
import { gatewayFor, serverFor } from "./gateway.js";
import { gateway, visit } from "./suite.js";

const configured = (config, ...flags) => ({
  flags: ["--config=config.yaml", ...flags],
  files: { "config.yaml": JSON.stringify(config) },
});
const chart = (page, name) => page.getByRole("region", { name });

function keyEntry(name, topics, actions) {
  return { name, sha256: createHash("sha256").update(`${name}-secret`).digest("hex"), grants: [{ topics, actions }] };
}

test("a key signs in, stays out of URLs and commands, and has only its grants", async (t) => {
  const keys = [keyEntry("admin", ["*"], ["admin", "produce", "delete"]), keyEntry("reader", ["users"], ["consume"])];
  const own = await gatewayFor(t, { ...configured({ auth: { keys } }), token: "admin-secret" });
  await own.create("users", [{ key: "ada", value: "1" }]);
  const page = await visit(t, "topics/users/table", own);
  const urls = [];
  page.on("request", (request) => urls.push(request.url()));
  await page.getByLabel("API key or token").fill("wrong");
  await press(page, "Sign in");
  await see(page.getByRole("alert"), "unauthenticated");
  await page.getByLabel("API key or token").fill(" reader-secret ");
  await press(page, "Sign in");

  await press(page, "ada");
  await press(page, "Delete");
  const command = await curlOffered(page, dialog(page, "Delete this key?"));
  await press(page, "Write the tombstone");
  await see(page.getByRole("alert"), "forbidden");
  bash(command, { env: { ...process.env, TOKEN: "admin-secret" } });
  await see(page, "No live keys");

  await page.goto(`${own.url}/#/activity`);
  await see(page, "Metrics are not available");
  await see(chart(page, "Records written"), "0 in all");
  assert.doesNotMatch([command, ...urls].join(), /secret/);
  await page.getByRole("link", { name: "Signed in" }).click();
  await press(page, "Sign out");
  await page.getByRole("link", { name: "Topics" }).click();
  await page.getByLabel("API key or token").waitFor();
});

test("a topic under an operator's policy shows its steps, and a table to refresh", async (t) => {
  const policy = "transforms=guard\ntransforms.guard.type=TombstoneHandler\ntransforms.guard.behavior=ignore\n";
  const own = await gatewayFor(t, { flags: ["--policy=policy.properties"], files: { "policy.properties": policy } });
  await own.create("users", [{ key: "ada", value: "1" }]);
  const page = await visit(t, "topics/users/details", own);
  await see(page, "1 policy step, then pass");
  await see(page.getByRole("row", { name: "guard" }), "TombstoneHandler");
  await page.getByRole("link", { name: "Table" }).click();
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
];

function registry(request, response) {
  const { pathname } = new URL(request.url, "http://registry");
  const found = SCHEMAS.find(({ id, subject }) => pathname.includes(`/ids/${id}`) || pathname.includes(subject));
  response.end(JSON.stringify(!found || pathname.endsWith("/versions") ? [found ?? "orders-key"] : found));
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
  for (const [value, answer] of [
    ["null", "a null value is a tombstone"],
    ['{"n":"x"}', "schema_mismatch"],
    ['{"n":9007199254740995}', "Write this value?"],
  ]) {
    await page.getByRole("textbox", { name: "Value" }).fill(value);
    await press(page, "Review");
    await see(page, answer);
  }
  await press(page, "Write");
  await eventually(() => rows(page), [['"a"', '{"n":9007199254740995}']]);
  await press(page, '"a"');
  await press(page, "Delete");
  await press(page, "Write the tombstone");
  await see(page, "No live keys");

  await own.create("plain", [{ key: "raw", value: "no schema" }]);
  await page.goto(`${own.url}/#/topics/plain/stream?value.format=schema`);
  await see(page, "undecoded");
  await press(page, "raw");
  const [{ value_error }] = await own.read("plain", "value.format=schema");
  await see(dialog(page, "Record"), value_error);
});

const THREE_WITH_A_TOMBSTONE = ["1", "2", null].map((value) => ({ key: "k", value }));

test("activity charts records, tombstones and errors from the metrics", async (t) => {
  await gateway.create("busy", THREE_WITH_A_TOMBSTONE);
  const page = await visit(t, "activity");
  await see(chart(page, "Errors"), "0 in all");
  await gateway.write("busy", THREE_WITH_A_TOMBSTONE);
  await assert.rejects(gateway.read("missing"));
  await see(chart(page, "Records written"), "· 3 in all");
  await see(chart(page, "Tombstones written"), "· 1 in all");
  await see(chart(page, "Errors"), "· 1 in all");
  await see(chart(page, "By error"), "topic_not_found");
});

test("without metrics, activity is read from the topic", async (t) => {
  const own = await gatewayFor(t, { flags: ["--ops-listen=127.0.0.1:0"] });
  await own.create("busy", THREE_WITH_A_TOMBSTONE);
  const page = await visit(t, "activity", own);
  await see(page, "metrics are on another port");
  await Promise.all([page.waitForResponse(/stream/), page.getByRole("combobox").selectOption("busy")]);
  await see(chart(page, "Tombstones written"), "0 in all");
  await own.write("busy", THREE_WITH_A_TOMBSTONE);
  await see(chart(page, "Records written"), "· 3 in all");
  await see(chart(page, "Tombstones written"), "· 1 in all");
});
