// JSON with nothing lost. JSON.parse rounds 64-bit numbers and reorders members, so
// a record's content is handled as text. Every function here expects valid JSON.

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]|[^\s"{}[\],:]+/g;

/** @param {string} text @returns {string[]} */
export const tokensOf = (text) => text.match(TOKEN) ?? [];

/**
 * Parses one of the gateway's own documents, with every offset as a bigint.
 * @param {string} text
 */
export function parseExact(text) {
  /** @param {string} name @param {unknown} value @param {{source: string}} [context] */
  const revive = (name, value, context) =>
    name.endsWith("offset") && typeof value === "number" ? BigInt(context?.source ?? value) : value;
  return JSON.parse(text, revive);
}

/**
 * The members of an object, or the elements of an array, each as the text that it was written with.
 * @param {string} text @returns {Record<string, string>}
 */
export function childrenOf(text) {
  const children = Object.create(null);
  let [depth, start, count, name] = [0, 0, 0, ""];
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    if (token === "{" || token === "[") {
      if (++depth === 1) start = index + 1;
    } else if (token === ":" && depth === 1) {
      name = JSON.parse(text.slice(start, index));
      start = index + 1;
    } else if (token === "," ? depth === 1 : (token === "}" || token === "]") && --depth === 0) {
      const child = text.slice(start, index).trim();
      if (child) children[name || count++] = child;
      start = index + 1;
    }
  }
  return children;
}

/** Whether any text is a JSON object or array. @param {string} text */
export function isDocument(text) {
  try {
    return /^\s*[{[]/.test(text) && Boolean(JSON.parse(text));
  } catch {
    return false;
  }
}

const DEEPEST_INDENT = 32;

/** The tokens of a document, with the white space that lays it out. @param {string} text */
export function layOut(text) {
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(Math.min(depth, DEEPEST_INDENT))}`;
  return tokensOf(text).flatMap((token, i, tokens) => {
    if ("{[".includes(token) && !"}]".includes(tokens[i + 1])) {
      depth++;
      return [token, newLine()];
    }
    if ("}]".includes(token) && !"{[".includes(tokens[i - 1])) {
      depth--;
      return [newLine(), token];
    }
    if (token === ",") return [token, newLine()];
    return token === ":" ? [token, " "] : [token];
  });
}
