// Calls to the gateway. A call is plain data, so it can be sent or shown as a curl command.
import { parseExact } from "./json.js";

/**
 * @typedef {object} Call
 * @property {string} path Relative to the gateway's address.
 * @property {string} [method]
 * @property {URLSearchParams} [query]
 * @property {string} [type] The body's Content-Type.
 * @property {string | File} [body]
 */

const gateway = new URL("../..", import.meta.url);

/** The API key or OIDC token. It lasts as long as the tab, and never goes in a URL. */
export const credential = {
  get: () => sessionStorage.getItem("credential"),
  /** @param {string} token */
  set: (token) => sessionStorage.setItem("credential", token),
  clear: () => sessionStorage.removeItem("credential"),
};

/** An RFC 9457 problem. Its message is the gateway's `detail`. */
export class Problem extends Error {
  /** @param {{status: number, code: string, detail: string} & Record<string, any>} members */
  constructor(members) {
    super(members.detail);
    this.status = members.status;
    this.code = members.code;
    this.members = members;
  }

  /** Whether a read is worth trying again as it is. */
  get passing() {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }

  /** @param {number} status @param {string | null} type @param {string} body */
  static ofReply(status, type, body) {
    if (type === "application/problem+json") return new Problem(parseExact(body));
    return new Problem({ status, code: "proxy", detail: `something in front of the gateway answered ${status}` });
  }

  static unreachable() {
    return new Problem({ status: 0, code: "unreachable", detail: "the connection to the gateway failed" });
  }
}

/** @param {Call} call */
export const urlOf = ({ path, query }) => new URL(query?.size ? `${path}?${query}` : path, gateway).href;

/** @param {Call} call @returns {Record<string, string>} */
export function headersOf({ type }) {
  const token = credential.get();
  return { ...(type && { "Content-Type": type }), ...(token && { Authorization: `Bearer ${token}` }) };
}

/**
 * Sends a call, and throws a Problem unless it succeeds.
 * @param {Call} call @param {AbortSignal} [signal] @param {Record<string, string>} [headers]
 */
export async function send(call, signal, headers) {
  const request = { method: call.method, body: call.body, headers: { ...headersOf(call), ...headers }, signal };
  const response = await fetch(urlOf(call), request).catch((error) => {
    throw signal?.aborted ? error : Problem.unreachable();
  });
  if (response.ok) return response;
  throw Problem.ofReply(response.status, response.headers.get("Content-Type"), await response.text());
}

/** @param {Call} call @param {AbortSignal} [signal] */
export const textOf = async (call, signal) => (await send(call, signal)).text();

/** @param {Call} call @param {AbortSignal} [signal] */
export const jsonOf = async (call, signal) => parseExact(await textOf(call, signal));
