// Writes that are cut off, resent or refused a transaction.
import assert from "node:assert/strict";
import { utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { bash, choose, curlOffered, eventually, press, rows, see, tab } from "./browser.js";
import { gatewayFor, longLines, numbered } from "./gateway.js";
import { loseReply, proxyFor, stallAfter, swallow } from "./proxy.js";
import { gateway, visit } from "./suite.js";

const [WRITE, CHECK] = [/^POST (?!.*dry_run)/, /^POST .*dry_run/];
const holdsOnce = (topic, count) =>
  eventually(
    () => gateway.raw(topic, "%k"),
    numbered(0, count).map(({ key }) => key),
  );

async function produceThroughProxy(t, topic) {
  await gateway.create(topic);
  const proxy = await proxyFor(t, gateway);
  return [await visit(t, `topics/${topic}/produce`, proxy), proxy];
}

test("a connection that is reset in mid-write, or before the reply, stores nothing twice", async (t) => {
  const [page, proxy] = await produceThroughProxy(t, "reset");
  await choose(page, gateway.folder, "reset.txt", longLines(3000));
  await see(page, "3,000 records, no key deleted; the first");
  const [socket] = await Promise.all([proxy.once(WRITE, stallAfter(1_500_000)), press(page, "Send")]);
  await eventually(async () => (await gateway.read("reset", "limit=1")).length, 1);
  socket.resetAndDestroy();
  await see(page, "Wrote 3,000 records. An earlier attempt had stored the first");

  await page.getByLabel("Records").fill("k3000|v");
  await Promise.all([proxy.once(WRITE, loseReply), press(page, "Send")]);
  await see(page, "Wrote 1 record.");
  await holdsOnce("reset", 3001);
});

test("an upload outlasts its view, says how far it came, and goes on after a reload", async (t) => {
  const [page, proxy] = await produceThroughProxy(t, "resumed");
  await choose(page, gateway.folder, "resumed [1].txt", longLines(3000));
  await see(page, "3,000 records");
  await Promise.all([proxy.once(WRITE, stallAfter(longLines(1200).length + 10)), press(page, "Send")]);
  await tab(page, "Details");
  await see(page, "The write to resumed is running");
  const prompts = () => page.evaluate(() => !dispatchEvent(new Event("beforeunload", { cancelable: true })));
  assert.ok(await prompts());
  await page.getByRole("link", { name: "See how far it is" }).click();
  await eventually(async () => (await gateway.read("resumed", "key=k1199")).length, 1);
  await press(page, "Cancel");
  await see(page, "Lines 1 to 1,200 of resumed [1].txt are written");
  const command = await curlOffered(page);

  await page.reload();
  await see(page, "Lines 1 to 1,200 of resumed [1].txt are written");
  await choose(page, gateway.folder, "other.txt", "other|1\n");
  await press(page, "Send");
  await see(page, "differ from those of an earlier attempt");
  await choose(page, gateway.folder, "resumed [1].txt");
  await see(page, "3,000 records");
  await press(page, "Send");
  await see(page, "An earlier attempt had stored the first 1,200 lines");
  assert.match(bash(command.replace(proxy.url, gateway.url), { cwd: gateway.folder }), /"produced":3000/);
  await holdsOnce("resumed", 3000);
});

test("an upload that stops at a bad line goes on once that is mended", async (t) => {
  const [page, proxy] = await produceThroughProxy(t, "mended");
  const lines = longLines(2000);
  const checking = proxy.once(CHECK, swallow);
  await choose(page, gateway.folder, "mended.txt", lines.replace("k1500|", "oops"));
  await checking;
  await press(page, "Send");
  await press(page, "Upload");
  proxy.mend();
  await see(page, "Lines 1 to 1,500 of mended.txt are written");
  await choose(page, gateway.folder, "mended.txt", lines);
  await see(page, "2,000 records");
  await press(page, "Send");
  await see(page, "Wrote 2,000 records");
  await holdsOnce("mended", 2000);
});

test("what is stored is told of the file that was stored, and not of one that never arrived", async (t) => {
  const [page, proxy] = await produceThroughProxy(t, "second");
  await Promise.all([proxy.once(/^POST/, swallow), choose(page, gateway.folder, "first.txt", longLines(1100))]);
  for (const name of ["Send", "Upload"]) await press(page, name);
  await see(page, "Not checked");
  await press(page, "Cancel");
  await see(page, "Nothing of the last attempt is stored");
  proxy.mend();
  const checking = proxy.once(CHECK, swallow);
  await choose(page, gateway.folder, "second.txt", longLines(1100).replace("k10|", "oops"));
  await checking;
  for (const name of ["Send", "Upload"]) await press(page, name);
  await see(page, "Lines 1 to 10 of second.txt are written");
});

test("the whole of a large file is checked, as its own bytes", async (t) => {
  await gateway.create("latin");
  const page = await visit(t, "topics/latin/produce");
  await choose(page, gateway.folder, "latin.txt", Buffer.from(`${longLines(1500)}zoë|NULL\n`, "latin1"));
  await see(page.getByRole("alert"), /line 1501: .*“A file's charset” windows-1252/);
  assert.equal((await rows(page))[0][0], "k0");
  await page.getByText("More options").click();
  await page.getByLabel("A file's charset").fill("windows-1252");
  await see(page, "1,501 records, up to 1 key will be deleted");

  const path = join(gateway.folder, "latin.txt");
  writeFileSync(path, longLines(1600));
  utimesSync(path, 1, 1);
  await press(page, "Send and delete up to 1 key");
  await see(page.getByRole("alert"), "changed or moved since it was chosen");
  assert.deepEqual(await gateway.read("latin"), []);
});

test("where keys cannot be remembered, the screen says what that means", async (t) => {
  const own = await gatewayFor(t, { flags: ["--idempotency-window=0", "--idempotency-topic=elsewhere"] });
  await own.create("plain", numbered(0, 1));
  await own.create("_nullgate.receipts", [], { cleanup: "compact" }); // which could lose a receipt
  const page = await visit(t, "topics/plain/produce", own);
  await see(page, "This gateway ignores idempotency keys");

  await own.stop();
  own.flags = [];
  await own.start();
  await page.reload();
  await page.getByLabel("Records").fill("k1|v");
  await press(page, "Send");
  await see(page.getByRole("alert"), "may store records twice");
  await press(page, "Go on without safeguards");
  await see(page, "Wrote 1 record.");
  await tab(page, "Table");
  for (const name of ["k0", "Delete", "Write the tombstone", "Go on without safeguards"]) await press(page, name);
  await eventually(() => own.raw("plain"), ["k0=1:v", "k1=1:v", "k0=-1:"]);
});
