// What a call fails with.
import { parseExact } from "./json.js";

/** An RFC 9457 problem. Its message is the gateway's `detail`. */
export class Problem extends Error {
  /** @param {{status: number, code: string, detail: string} & Record<string, any>} members @param {string} [json] */
  constructor(members, json = "{}") {
    super(members.detail);
    this.status = members.status;
    this.code = members.code;
    this.members = members;
    this.json = json;
  }

  /** Whether the same call may succeed later. */
  get isTransient() {
    return [0, 408, 429].includes(this.status) || this.status >= 500 || this.code === "in_progress";
  }

  /** @param {number} status @param {string | null} type @param {string} body */
  static ofReply(status, type, body) {
    if (type === "application/problem+json") return new Problem(parseExact(body), body);
    return new Problem({ status, code: "proxy", detail: `something in front of the gateway answered ${status}` });
  }

  static unreachable() {
    return new Problem({ status: 0, code: "unreachable", detail: "the gateway does not answer" });
  }
}

/** @param {unknown} error @param {string[]} codes @returns {error is Problem} */
export const hasCode = (error, ...codes) => error instanceof Problem && codes.includes(error.code);
