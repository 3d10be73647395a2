import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  bash,
  choose,
  column,
  curlOffered,
  dialog,
  download,
  drop,
  eventually,
  go,
  keysIn,
  press,
  rows,
  see,
  status,
} from "./browser.js";
import { numbered } from "./gateway.js";
import { loseReply, proxyFor, swallow } from "./proxy.js";
import { gateway, visit } from "./suite.js";

async function review(page, value) {
  await page.getByRole("textbox", { name: "Value" }).fill(value);
  await press(page, "Review");
  const confirmation = dialog(page, "Write this value?");
  await confirmation.getByRole("progressbar").waitFor({ state: "detached" });
  return confirmation;
}

test("the table follows changes, and can be searched and filtered", async (t) => {
  await gateway.create("live", numbered(0, 3), { cleanup: "compact" });
  const page = await visit(t, "topics/live/table");
  await status(page, "Live");
  await gateway.write("live", [
    { key: "k0", value: null },
    { key: "k0", value: "Back (again)" },
    { key: "k1", value: null },
    { key: "a", value: "v" },
  ]);
  await eventually(() => column(page, "key"), ["a", "k0", "k2"]);
  await page.getByLabel("Search").fill("back (");
  await page.reload();
  await eventually(() => rows(page), [["k0", "Back (again)"]]);
  assert.deepEqual(keysIn(bash(await curlOffered(page))), ["k0"]);
  await page.getByLabel("Search").clear();
  await page.getByLabel("Key prefix").fill("k");
  await page.keyboard.press("Enter");
  await eventually(() => column(page, "key"), ["k0", "k2"]);
});

test("a key added with no value is empty, and a binary key can be deleted", async (t) => {
  await gateway.create("added", [{ key_base64: "/wA=", value: "bytes" }], { cleanup: "compact" });
  const page = await visit(t, "topics/added/table");
  await press(page, "Add key");
  await dialog(page, "Add a key").getByLabel("Key").fill("new");
  await press(page, "Review");
  await press(page, "Write");
  await page.getByText("bytes").click();
  await press(page, "Delete");
  await press(page, "Write the tombstone");
  await eventually(() => rows(page), [["new", "empty"]]);
});

test("an edit shows another writer's value, and overwrites nothing unasked", async (t) => {
  const key = "../a b%";
  await gateway.create("rivals", [{ key, value: "first" }], { cleanup: "compact" });
  const rival = (value) => gateway.write("rivals", [{ key, value, headers: [{ key: "h", value: null }] }]);
  const page = await visit(t, "topics/rivals/table");
  await press(page, key);
  await press(page, "Edit");
  await rival("second");
  const confirmation = await review(page, "mine");
  await see(confirmation, "Another writer has changed this key");
  await see(confirmation, "second");
  await rival("third");
  await press(confirmation, "Write anyway");
  await see(confirmation, "third");
  await press(confirmation, "Write anyway");
  await eventually(() => rows(page), [[key, "mine"]]);
  await eventually(() => page.locator(":focus").textContent(), key);

  await press(page, key);
  await press(page, "Edit");
  await review(page, "revived");
  await rival(null);
  await press(confirmation, "Write");
  await see(confirmation, "has been deleted since you opened it");
  const stored = ["5 first ", "6 second h=NULL", "5 third h=NULL", "4 mine h=NULL", "-1  h=NULL"];
  await eventually(() => gateway.raw("rivals", "%S %s %h"), stored);
});

test("an edit, and its curl command, keep the bytes that were not touched", async (t) => {
  const values = { crlf: "\r\na\r\nb", mixed: "a\r\nb\nc\r", nul: "\ufeffa\0b" };
  await gateway.create(
    "exact",
    Object.entries(values).map(([key, value]) => ({ key, value })),
  );
  const page = await visit(t, "topics/exact/table");
  for (const key of Object.keys(values)) {
    for (const name of [key, "Edit"]) await press(page, name);
    const text = await page.getByRole("textbox", { name: "Value" }).inputValue();
    if (key === "crlf") await page.getByRole("textbox", { name: "Value" }).fill(`${text}\nc`);
    await press(page, "Review");
    await see(page, "Before");
    bash(await curlOffered(page, dialog(page, "Write this value?")));
    for (const name of ["Write this value?", "Edit a value"]) await press(dialog(page, name), "Cancel");
  }
  await eventually(
    async () => (await gateway.pairs("exact")).slice(3),
    Object.entries({ ...values, crlf: "\r\na\r\nb\r\nc" }),
  );
});

test("adding a key that exists asks first, and makes no second row", async (t) => {
  const elsewhere = [0, 1].map((partition) => ({ key: `in-${partition}`, value: "old", partition: 1 - partition }));
  await gateway.create("taken", [...elsewhere, { key: "a", value: "old", partition: 1 }], { partitions: 2 });
  const page = await visit(t, "topics/taken/table?key=a");
  await press(page, "Add key");
  await dialog(page, "Add a key").getByLabel("Key").fill("a");
  const confirmation = await review(page, "new");
  await see(confirmation, "already has a value");
  await press(confirmation, "Write anyway");
  await eventually(() => rows(page), [["a", "new"]]);
});

test("a key that is alive in two partitions is deleted in one or in both", async (t) => {
  const copies = [0, 1, 2].map((partition) => ({
    key: "k",
    value: `in ${partition}`,
    partition,
    timestamp: Date.now() + partition,
  }));
  await gateway.create("twins", copies, { partitions: 3, cleanup: "compact" });
  const page = await visit(t, "topics/twins/table?partitions=0");
  for (const name of ["k", "Delete"]) await press(page, name);
  await see(dialog(page, "Delete this key?"), "latest value is in partition 2");
  await go(page, "topics/twins/table");
  await eventually(() => column(page, "partition"), ["0", "1", "2"]);
  await page.getByText("in 0").click();
  await press(page, "Edit");
  await see(await review(page, "new"), "latest value is in partition 2");
  for (const name of ["Write this value?", "Edit a value"]) await press(dialog(page, name), "Cancel");

  await page.locator(".grid").getByText("in 0").click();
  await press(page, "Delete");
  await page.getByLabel("Only in partition 0").check();
  await press(page, "Write the tombstone");
  await eventually(() => column(page, "partition"), ["1", "2"]);
  await page.locator(".grid").getByText("in 1").click();
  await press(page, "Delete");
  await press(page, "Write the tombstone");
  await see(page, "No live keys");
  await eventually(() => gateway.raw("twins", "%p:%S").sort(), ["0:-1", "0:4", "1:-1", "1:4", "2:-1", "2:4"]);
});

test("a delete whose reply is lost succeeds once, and one that is cancelled is given up", async (t) => {
  await gateway.create("lossy", numbered(0, 2), { cleanup: "compact" });
  const proxy = await proxyFor(t, gateway);
  const page = await visit(t, "topics/lossy/table", proxy);
  const remove = async (key) => {
    for (const name of [key, "Delete", "Write the tombstone"]) await press(page, name);
  };
  await Promise.all([proxy.once(/^DELETE/, loseReply), remove("k0")]);
  await dialog(page, "Delete this key?").waitFor({ state: "detached" });

  const [socket] = await Promise.all([proxy.once(/^DELETE/, swallow), remove("k1")]);
  await Promise.all([eventually(() => socket.destroyed, true), press(page, "Cancel")]);
  await see(page.getByRole("alert"), "cancelled before the gateway answered");
  await eventually(() => gateway.raw("lossy"), ["k0=1:v", "k1=1:v", "k0=-1:"]);
});

test("six live tabs leave a connection for a write, and each catches up", async (t) => {
  await gateway.create("tabs", numbered(0, 2), { cleanup: "compact" });
  const pages = [];
  while (pages.length < 6) {
    pages.push(await visit(t, "topics/tabs/table"));
    await status(pages.at(-1), "Live");
  }
  await status(pages[0], "Waiting");
  for (const name of ["k0", "Delete", "Write the tombstone"]) await press(pages[5], name);
  await eventually(() => column(pages[5], "key"), ["k1"]);
  await pages[0].getByText("Click here to go on").click();
  await eventually(() => column(pages[0], "key"), ["k1"]);
});

test("a list of keys is checked, erased and proven gone", async (t) => {
  const scattered = ["007", "ada", "bob", "cy"].map((key, i) => ({ key, value: "v", partition: i % 2 }));
  await gateway.create("people", [...scattered, { key: "cy", value: null }], { partitions: 2, cleanup: "compact" });
  const page = await visit(t, "topics/people/erase");
  const figures = (name) => page.getByRole("region", { name }).locator("dd").allTextContents();
  await page.getByRole("textbox", { name: "Keys" }).fill("ada\nbob \n");
  await press(page, "Check");
  await eventually(() => page.getByRole("listitem").allTextContents(), ["“bob ”text"]);

  await choose(page, gateway.folder, "one.csv", "Requests in April\nid\n007\n");
  await page.locator("input[name='key.column']").fill("id");
  await press(page, "Check");
  await eventually(() => figures("What would go"), ["1", "1", "0", "0"]);

  await choose(
    page,
    gateway.folder,
    "asked.csv",
    "Requests in May\r\nWhy;ID\r\nasked;7\r\nasked;ada\r\n;\r\nasked;bob\r\nasked;cy\r\n",
  );
  await see(page, "Nothing is checked yet");
  await page.locator("select[name='key.column']").selectOption("ID");
  await press(page, "Check");
  await eventually(() => figures("What would go"), ["4", "2", "1", "1"]);
  assert.equal(gateway.raw("people").length, 5);
  await press(page, "Erase 2 keys");
  await drop(dialog(page, "Erase 2 keys?"), "unchecked.txt", "007"); // which must not take the place of the list
  await press(page, "Erase");
  await eventually(() => figures("The proof"), ["0", "3"]);
  assert.deepEqual(await figures("The result"), ["2", "2"]);
  await eventually(
    () =>
      gateway
        .raw("people", "%S %k %p")
        .filter((line) => line.startsWith("-1"))
        .sort(),
    ["-1 ada 1", "-1 bob 0", "-1 cy 1"],
  );
  const report = JSON.parse(
    readFileSync(join(gateway.folder, await download(page, "Save the report", gateway.folder))),
  );
  assert.deepEqual([report.check.not_found_keys, report.proof.alive], [["7"], 0]);
});
