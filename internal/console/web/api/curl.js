// A call as a curl command for bash or zsh.
import { credential, urlOf } from "./client.js";

/** @param {import("./client.js").Call} call */
export function curlOf(call) {
  const { method = "GET", type, body } = call;
  const streamed = /\/(stream|snapshot)$/.test(call.path);
  const flags = method === "GET" ? (streamed ? "-N " : "") : `-X ${method} `;
  const lines = [`curl ${flags}${quote(urlOf(call))}`];
  if (credential.get()) lines.push('-H "Authorization: Bearer $TOKEN"'); // never the secret itself
  if (type) lines.push(`-H ${quote(`Content-Type: ${type}`)}`);
  if (typeof body === "string") lines.push(`--data-raw ${quote(body)}`); // --data-binary would take @x for a file
  if (body instanceof File) {
    const file = `./${body.name}`;
    lines.push(streamed ? `--globoff -T ${quote(file)}` : `--data-binary ${quote(`@${file}`)}`);
  }
  return lines.join(" \\\n  ");
}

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
