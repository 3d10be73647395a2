import assert from "node:assert/strict";
import { test } from "node:test";
import { bash, choose, column, curlOffered, dialog, drop, eventually, go, press, rows, see, tab } from "./browser.js";
import { configured, gatewayFor } from "./gateway.js";
import { gateway, visit } from "./suite.js";

async function produceTo(t, topic, query = "") {
  await gateway.create(topic);
  const page = await visit(t, `topics/${topic}/produce${query}`);
  await page.getByLabel("Records").waitFor();
  return page;
}

test("an empty gateway offers a sample, and topics can be created and searched", async (t) => {
  const own = await gatewayFor(t);
  const [stale, page] = [await visit(t, "", own), await visit(t, "", own)];
  await see(stale, "No topics yet");
  await page.getByRole("button", { name: "Send the sample" }).dblclick();
  await eventually(async () => (await column(page, "value")).slice(0, 3), ["null · tombstone", "“null”text", "empty"]);
  await press(stale, "Send the sample");
  await see(stale.getByRole("alert"), "has records now");

  await page.getByRole("link", { name: "Topics" }).click();
  await press(page, "Create topic");
  await page.getByLabel("Name").fill("users");
  await page.getByLabel("Cleanup policy").selectOption("compact");
  await press(page, "Create");
  await see(page.getByRole("alert"), "exists already, and has been left as it is");
  await dialog(page, "Create a topic").getByLabel("Partitions").fill("3");
  await press(page, "Create");
  await see(page.getByRole("alert"), "topic users exists already");
  await page.getByLabel("Name").fill("orders");
  await press(page, "Create");
  await see(page, "3 partitions · compact");

  await page.getByRole("link", { name: "Topics" }).click();
  await page.getByLabel("Search topics").fill("USE");
  await page.reload();
  await eventually(
    () => page.locator("tbody :is(th, td)").allTextContents(),
    ["users", "1", "0", "6", "compact", "warn"], // five records, and their transaction's marker
  );
});

test("the preview marks a bad line and counts deletes, and only Send writes", async (t) => {
  const page = await produceTo(t, "typed");
  await page.getByLabel("Records").fill("a|1\n\noops\nb|2");
  await see(page.getByRole("alert"), 'line 3: no “Key separator” "|"');
  await eventually(() => page.locator(".numbers").textContent(), "1\n2\n✕\n4");
  assert.deepEqual(await rows(page), [["a", "1"]]);
  assert.ok(await page.getByRole("button", { name: "Send" }).isDisabled());

  await page.getByLabel("Records").fill("a|NULL\na|NULL\nb|NULL\nb|\nc|null");
  await see(page, "5 records, 1 key will be deleted");
  assert.deepEqual(await gateway.read("typed"), []);
  await press(page, "Send and delete 1 key");
  await see(page, "Wrote 5 records, including 3 tombstones.");
  await eventually(() => gateway.raw("typed"), ["a=-1:", "a=-1:", "b=-1:", "b=0:", "c=4:null"]);
});

test("Ctrl+Enter straight after typing sends, and asks first if that would delete", async (t) => {
  const page = await produceTo(t, "hasty");
  const typeAndSend = (text) =>
    page.getByLabel("Records").evaluate((editor, value) => {
      Object.assign(editor, { value }).dispatchEvent(new Event("input"));
      editor.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", ctrlKey: true }));
      return document.querySelector(".success")?.textContent;
    }, text);
  await typeAndSend("a|1");
  await see(page, "Wrote 1 record.");
  assert.equal(await typeAndSend("a|NULL"), undefined);
  await press(dialog(page, "Send tombstones?"), "Delete 1 key");
  await eventually(() => gateway.raw("hasty"), ["a=1:1", "a=-1:"]);
});

test("a draft keeps its options through another view, a link and a reload", async (t) => {
  const page = await produceTo(t, "kept");
  const expected = [
    ["a", "“NULL”text"],
    ["b", "null · tombstone"],
  ];
  await page.getByLabel("Null marker").fill("-");
  await page.getByLabel("Records").fill("a|NULL\nb|-");
  await tab(page, "Details");
  await see(page, "Leader");
  await tab(page, "Produce");
  await eventually(() => rows(page), expected);
  await go(page, "topics/kept/produce?parse.key=true&key.separator=|&null.marker=NULL");
  await page.reload();
  await eventually(() => rows(page), expected);
});

test("a draft starts from its topic's settings and can turn them off, and typed text stays UTF-8", async (t) => {
  const settings = { "parse.key": true, "key.separator": ";", "null.marker": "-", charset: "windows-1252" };
  const own = await gatewayFor(
    t,
    configured({
      topics: [
        { name: "legacy", ...settings },
        { name: "blobs", envelope: "raw" },
      ],
    }),
  );
  await Promise.all([own.create("legacy"), own.create("blobs")]);
  const page = await visit(t, "topics/legacy/produce", own);
  await page.getByLabel("Records").fill("zoë;-\nb|c;NULL");
  await eventually(
    () => rows(page),
    [
      ["zoë", "null · tombstone"],
      ["b|c", "“NULL”text"],
    ],
  );
  await page.getByLabel("Null marker").clear();
  await eventually(async () => (await rows(page))[0], ["zoë", "-"]);
  await page.getByLabel("Keys", { exact: true }).uncheck();
  await eventually(async () => (await rows(page))[0], ["null", "zoë;-"]);
  await page.getByLabel("Keys", { exact: true }).check();
  await choose(page, own.folder, "old.txt", Buffer.from("zoë;é\n", "latin1"));
  await press(page, "Send");
  await see(page, "Wrote 1 record.");
  await tab(page, "Table");
  for (const name of ["zoë", "Delete", "Write the tombstone"]) await press(page, name);
  await eventually(() => own.raw("legacy"), ["zoë=2:é", "zoë=-1:"]);

  await go(page, "topics/blobs/produce");
  await page.getByLabel("Key", { exact: true }).fill("k");
  await page.getByLabel("Records").fill("a\nb");
  await eventually(() => rows(page), [["k", "a␊b"]]);
  await page.getByLabel("Format").selectOption("csv");
  await eventually(() => rows(page), [["null", '{"a":"b"}']]);
});

test("a CSV's columns are chosen from its header, below a title", async (t) => {
  const page = await produceTo(t, "sheet");
  await choose(
    page,
    gateway.folder,
    "May.CSV",
    '\ufeffCustomers, May;\r\nID;Name\r\n007;"Lee; ""J"""\r\n008;NULL\r\n009;\r\n',
  );
  await page.getByLabel("Key column").selectOption("ID");
  await eventually(async () => (await rows(page))[1], ["008", '{"ID":"008","Name":"NULL"}']);
  await page.getByLabel("Value column").selectOption("Name");
  await page.getByText("More options").click();
  await page.getByLabel("Empty cells are null").check();
  await press(page, "Send and delete 1 key");
  await eventually(() => gateway.raw("sheet"), ['007=8:Lee; "J"', "008=4:NULL", "009=-1:"]);
});

test("the columns on offer follow the cell separator", async (t) => {
  const page = await produceTo(t, "separated", "?format=csv&csv.separator=;");
  await page.getByLabel("Records").fill("id,plan\nada,pro");
  await page.locator("input[name='key.column']").waitFor();
  await page.getByLabel("Cell separator").fill(",");
  await eventually(
    () => page.locator("[name='key.column'] option").allTextContents(),
    ["none: null keys", "id", "plan"],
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
  for (const value of ['it\'s "$HOME" `id` \\n !! é', "a\ttab, \u0085 it's \\t $HOME !!", "é".repeat(100_000)]) {
    await page.getByLabel("Records").fill(`@key'& ${value}\nk'& 2`);
    bash(await curlOffered(page));
    expected.push(["@key", value], ["k", "2"]);
  }
  await choose(page, gateway.folder, "it's [a] file.txt", "f'& 3\n");
  bash(await curlOffered(page), { cwd: gateway.folder });
  assert.deepEqual(await gateway.pairs("quoted"), [...expected, ["f", "3"]]);
});

test("a dropped file may be UTF-16 with CRLF and blank rows", async (t) => {
  const page = await produceTo(t, "dropped");
  await drop(page.getByLabel("Records"), "export.tsv", Buffer.from("\ufeffé\t1|2\r\n\r\nb\tNULL\r\n", "utf16le"));
  await press(page, "Send and delete 1 key");
  await see(page, "skipped 1 empty line");
  assert.deepEqual(await gateway.pairs("dropped"), [
    ["é", "1|2"],
    ["b", null],
  ]);
});
