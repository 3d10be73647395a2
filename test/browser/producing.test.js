import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { bash, column, curlOffered, dialog, eventually, press, rows, see } from "./browser.js";
import { gatewayFor } from "./gateway.js";
import { gateway, visit } from "./suite.js";

async function produceTo(t, topic, query = "") {
  await gateway.create(topic);
  const page = await visit(t, `topics/${topic}/produce${query}`);
  await page.getByLabel("Records").waitFor();
  return page;
}

async function choose(page, name, content) {
  writeFileSync(join(gateway.folder, name), content);
  await page.locator("input[type=file]").setInputFiles(join(gateway.folder, name));
}

const endOf = async (topic) => (await gateway.request("GET", topic)).partitions[0].end_offset;
const longLines = (count) => Array.from({ length: count }, (_, i) => `k${i}|${"v".repeat(1000)}\n`).join("");

test("an empty gateway offers a sample, and topics can be created and searched", async (t) => {
  const own = await gatewayFor(t);
  const page = await visit(t, "", own);
  await press(page, "Send the sample");
  await eventually(async () => (await column(page, "value")).slice(0, 3), ["null · tombstone", "“null”text", "empty"]);

  await page.getByRole("link", { name: "Topics" }).click();
  await press(page, "Create topic");
  await page.getByLabel("Name").fill("users");
  await dialog(page, "Create a topic").getByLabel("Partitions").fill("3");
  await press(page, "Create");
  await see(page.getByRole("alert"), "topic users exists already");
  await page.getByLabel("Name").fill("orders");
  await press(page, "Create");
  await see(page, "3 partitions · delete");

  await page.getByRole("link", { name: "Topics" }).click();
  await page.getByLabel("Search topics").fill("USE");
  await page.reload();
  await eventually(
    () => page.locator("tbody :is(th, td)").allTextContents(),
    ["users", "1", "0", "5", "compact", "warn"],
  );
});

test("the preview marks a bad line and counts deletes, and only Send writes", async (t) => {
  const page = await produceTo(t, "typed");
  await page.getByLabel("Records").fill("a|1\n\noops\nb|2");
  await see(page.getByRole("alert"), 'line 3: no key.separator "|"');
  await eventually(() => page.locator(".numbers").textContent(), "1\n2\n✕\n4");
  assert.deepEqual(await rows(page), [["a", "1"]]);
  assert.ok(await page.getByRole("button", { name: "Send" }).isDisabled());

  await page.getByLabel("Records").fill("a|NULL\na|NULL\nb|NULL\nb|\nc|null");
  await see(page, "5 records, 1 key will be deleted");
  assert.equal(await endOf("typed"), 0);
  await press(page, "Send and delete 1 key");
  await see(page, "Wrote 5 records, including 3 tombstones.");
  assert.deepEqual(
    (await gateway.read("typed")).map(({ value }) => value),
    [null, null, null, "", "null"],
  );
});

test("line options change the preview, and are in the URL", async (t) => {
  const page = await produceTo(t, "options");
  await page.getByLabel("Key separator").fill(";");
  await page.getByLabel("Headers", { exact: true }).check();
  await page.getByText("More options").click();
  await page.getByLabel("Empty text is null").check();
  await eventually(() => page.url().includes("empty.marker=true"), true);
  await page.reload();
  await page.getByLabel("Records").fill("h:1,i:2\ta;");
  await eventually(() => rows(page), [["a", "null · tombstone"]]);
  assert.deepEqual(await column(page, "headers"), ["2"]);
});

test("JSON keeps its digits, and a bad record's line is marked", async (t) => {
  const page = await produceTo(t, "json", "?format=json");
  await page.getByLabel("Records").fill('[\n{"key":"a","value":1},\n{"key":"a"}\n]');
  await eventually(() => page.locator(".numbers").textContent(), "1\n2\n✕\n4");
  await page.getByLabel("Records").fill('[{"key":"<b>a</b>","value":{"n":9007199254740993}}]');
  const expected = [["<b>a</b>", '{"n":9007199254740993}']];
  await eventually(() => rows(page), expected);
  await press(page, "Send");
  await eventually(() => gateway.pairs("json"), expected);
});

test("the curl command writes the same bytes, whatever the text holds", async (t) => {
  const page = await produceTo(t, "quoted", "?parse.key=true&key.separator=%27%26+");
  const expected = [];
  for (const value of ['it\'s "$HOME" `id` \\n !! é', "a\ttab, \u0085 it's \\t $HOME !!"]) {
    await page.getByLabel("Records").fill(`@key'& ${value}\nk'& 2`);
    bash(await curlOffered(page));
    expected.push(["@key", value], ["k", "2"]);
  }
  await choose(page, "it's [a] file.txt", "f'& 3\n");
  bash(await curlOffered(page), { cwd: gateway.folder });
  assert.deepEqual(await gateway.pairs("quoted"), [...expected, ["f", "3"]]);
});

test("a dropped file may be UTF-16 with CRLF and blank rows", async (t) => {
  const page = await produceTo(t, "dropped");
  const bytes = [...Buffer.from("\ufeffé\t1|2\r\n\r\nb\tNULL\r\n", "utf16le")];
  const dataTransfer = await page.evaluateHandle((content) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([new Uint8Array(content)], "export.tsv"));
    return transfer;
  }, bytes);
  await page.getByLabel("Records").dispatchEvent("drop", { dataTransfer });
  await press(page, "Send and delete 1 key");
  await see(page, "skipped 1 empty line");
  assert.deepEqual(await gateway.pairs("dropped"), [
    ["é", "1|2"],
    ["b", null],
  ]);
});

test("a large file is checked in part, uploaded with progress, and stops at a bad line", async (t) => {
  const page = await produceTo(t, "large");
  await choose(page, "large [1].txt", Buffer.from(`\ufeffgone|NULL\n${longLines(1000)}`, "utf16le"));
  await see(page, /In the first 1 MiB: \d+ records, 1 key will be deleted/);
  bash(await curlOffered(page), { cwd: gateway.folder });
  assert.equal(await endOf("large"), 1001);

  await page.evaluate(() => {
    const note = () =>
      Object.assign(window, { progress: document.querySelector("progress")?.value ?? window.progress });
    new MutationObserver(note).observe(document.body, { subtree: true, attributes: true });
  });
  await press(page, "Send and delete at least 1 key");
  await press(page, "Upload");
  await see(page, "Wrote 1,001 records");
  assert.equal(await page.evaluate(() => window.progress), 1);

  await choose(page, "broken.txt", `${longLines(1500)}oops\n${longLines(10)}`);
  await press(page, "Send");
  await press(page, "Upload");
  await see(page.getByRole("alert"), "line 1501");
  await see(page.getByRole("alert"), "Lines 1 to 1,500 are written.");
  assert.equal(await endOf("large"), 2 * 1001 + 1500);
});
