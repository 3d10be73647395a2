import assert from "node:assert/strict";
import { generateKeyPairSync, sign } from "node:crypto";
import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { bash, column, curlOffered, eventually, go, press, see, seriousFindings, status, tab } from "./browser.js";
import { configured, gatewayFor, keyEntry, numbered, serverFor } from "./gateway.js";
import { proxyFor, swallow } from "./proxy.js";
import { visit } from "./suite.js";

const ADMIN = keyEntry("admin", ["*"], ["admin", "produce", "delete", "consume"]);
const READER = keyEntry("reader", ["users"], ["consume"]);

async function securedGateway(t, auth) {
  const gateway = await gatewayFor(t, { ...configured({ auth }), token: "admin-secret" });
  await gateway.create("users", '[{"key":"ada","value":{"n":9007199254740993}}]');
  return gateway;
}

async function signIn(page, token) {
  await page.getByLabel("API key or token").fill(token);
  await press(page, "Sign in");
}

test("a key stays out of URLs and commands, is offered only its grants, and is seen to be withdrawn", async (t) => {
  const own = await securedGateway(t, { keys: [ADMIN, READER] });
  const page = await visit(t, "topics/users/table", own);
  const urls = [];
  page.on("request", (request) => urls.push(request.url()));
  await signIn(page, "wrong");
  await see(page.getByRole("alert"), "unauthenticated");
  assert.deepEqual(await seriousFindings(page), []);
  await signIn(page, " reader-secret ");
  await status(page, "Live");
  const command = await curlOffered(page);
  assert.match(bash(command, { env: { ...process.env, TOKEN: "reader-secret" } }), /"ada"/);
  assert.doesNotMatch([command, ...urls].join(), /secret/);
  await press(page, "ada");
  assert.equal(
    await page
      .locator("a, button")
      .filter({ hasText: /^(Produce|Erase|Add key|Edit|Delete)$/ })
      .count(),
    0,
  );

  writeFileSync(join(own.folder, "new.yaml"), JSON.stringify({ auth: { keys: [ADMIN] } }));
  renameSync(join(own.folder, "new.yaml"), join(own.folder, "config.yaml"));
  await page.getByLabel("API key or token").waitFor();
  assert.doesNotMatch(await page.locator("body").innerText(), /ada|Signed in/);
});

test("when a token expires, its owner goes on with no gap, and nobody else gets their draft", async (t) => {
  const { publicKey, privateKey } = generateKeyPairSync("ed25519");
  const keys = [{ ...publicKey.export({ format: "jwk" }), kid: "1", alg: "EdDSA", use: "sig" }];
  const issuer = await serverFor(t, (_, response) =>
    response.end(JSON.stringify({ issuer, jwks_uri: `${issuer}/keys`, keys })),
  );
  const token = (sub, seconds) => {
    const parts = [
      { alg: "EdDSA", kid: "1" },
      { iss: issuer, aud: "nullgate", sub, exp: Math.floor(Date.now() / 1000) + seconds },
    ];
    const signed = parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
    return `${signed}.${sign(null, Buffer.from(signed), privateKey).toString("base64url")}`;
  };
  const claims = [{ claim: "aud", value: "nullgate", grants: ADMIN.grants }];
  const own = await securedGateway(t, { keys: [ADMIN], oidc: { issuer, audience: "nullgate", claims } });
  const page = await visit(t, "topics/users/produce", own);
  // A token of a second or two could expire before it is typed in, so it takes the place of one that was.
  const expireOnStream = async () => {
    await page.evaluate((brief) => sessionStorage.setItem("credential", brief), token("alice", 2));
    await go(page, "topics/users/stream");
    await see(page.getByRole("alert"), "expired");
  };
  await signIn(page, token("alice", 3600));
  await page.getByLabel("Records").fill("unsent|text");
  await expireOnStream();
  await own.write("users", numbered(0, 1));
  await signIn(page, token("alice", 3600));
  await eventually(() => column(page, "key"), ["k0", "ada"]);
  await tab(page, "Produce");
  assert.equal(await page.getByLabel("Records").inputValue(), "unsent|text");

  await expireOnStream();
  await signIn(page, token("bob", 3600));
  await page.getByRole("link", { name: "users" }).click();
  await tab(page, "Produce");
  assert.equal(await page.getByLabel("Records").inputValue(), "");
});

test("the API page keeps a path prefix, every digit, and the key to itself", async (t) => {
  const proxy = await proxyFor(t, await securedGateway(t, { keys: [ADMIN] }), { prefix: "/kafka-gateway" });
  const page = await visit(t, "", proxy);
  await signIn(page, "admin-secret");
  await see(page, "1 topic");
  await page.getByRole("link", { name: "API" }).click();
  const operation = page.locator("#operations-Read-readPage");
  await operation.getByText("Read one page").click();
  await press(operation, "Try it out");
  await press(operation, "Execute");
  await see(operation.locator(".live-responses-table"), '"n": 9007199254740993');
  await see(operation, `curl '${proxy.url}/v1/topics/users/records`);
  assert.doesNotMatch(await page.content(), /admin-secret/);
});

test("signing out does not wait for the gateway", async (t) => {
  const proxy = await proxyFor(t, await securedGateway(t, { keys: [ADMIN] }));
  const page = await visit(t, "", proxy);
  await signIn(page, "admin-secret");
  await see(page, "1 topic");
  const unanswered = proxy.once(/v1\/caller/, swallow);
  await page.getByRole("link", { name: "Signed in" }).click();
  await unanswered;
  await press(page, "Sign out");
  await eventually(() => page.evaluate(() => sessionStorage.getItem("credential")), null);
});
