// A call as a curl command for bash or zsh.
import { urlOf } from "./client.js";
import { base64Of } from "./record.js";
import { credential } from "./session.js";

/** Linux refuses an argument of 128 KiB, so a longer body is piped from printf, which is part of the shell. */
const LONGEST_ARGUMENT = 30_000;

/** @param {import("./client.js").Call} call @param {string} [url] */
export function curlOf(call, url = urlOf(call)) {
  const { method = "GET", type, body, headers = {} } = call;
  const streamed = /\/(stream|snapshot)$/.test(call.path);
  const flags = method === "GET" ? (streamed ? "-N " : "") : `-X ${method} `;
  const lines = [`curl ${flags}${quote(url)}`];
  if (credential.get()) lines.push('-H "Authorization: Bearer $TOKEN"'); // never the secret itself
  for (const [name, value] of Object.entries({ "Content-Type": type, ...headers })) {
    if (value) lines.push(`-H ${quote(`${name}: ${value}`)}`);
  }
  if (body instanceof File) {
    const file = `./${body.name}`;
    lines.push(streamed ? `--globoff -T ${quote(file)}` : `--data-binary ${quote(`@${file}`)}`);
  } else if (body instanceof Uint8Array) {
    return piped(`${quote(base64Of(body))} | base64 -d`, lines);
  } else if (typeof body === "string") {
    if (body.includes("\0")) return curlOf({ ...call, body: new TextEncoder().encode(body) }, url); // a NUL would end the word
    if (body.length > LONGEST_ARGUMENT) return piped(quote(body), lines);
    lines.push(`--data-raw ${quote(body)}`); // --data-binary would take @x for a file
  }
  return lines.join(" \\\n  ");
}

/** @param {string} source @param {string[]} lines */
const piped = (source, lines) => `printf %s ${source} | ${[...lines, "--data-binary @-"].join(" \\\n  ")}`;

/** @param {string} word */
function quote(word) {
  if (!/[^\P{Cc}\n]/u.test(word)) return `'${word.replaceAll("'", "'\\''")}'`;
  // A terminal acts on a pasted tab or escape, so control characters are spelled out.
  return `$'${word.replace(/[^\P{Cc}\n]|['\\!]/gu, spellOut)}'`;
}

/** @param {string} character */
function spellOut(character) {
  if (character === "\t") return "\\t";
  return Array.from(new TextEncoder().encode(character), (byte) => `\\x${byte.toString(16).padStart(2, "0")}`).join("");
}
