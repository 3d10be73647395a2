// Numbers and times as people read them.

const numbers = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });

/** @param {number | bigint} n */
export const number = (n) => numbers.format(n);

/** @param {number} n @param {string} noun */
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), 3);
  return `${number(bytes / 1024 ** power)} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

/** A record's timestamp in UTC. @param {string} timestamp */
export const time = (timestamp) => (timestamp === "null" ? "none" : timestamp.replace("T", " ").replace("Z", ""));

export const timeOfDay = () => `${new Date().toISOString().slice(11, 19)} UTC`;

/** Makes RFC 3339 of a time as `time` shows it, or the start of one. Other positions pass. @param {string} typed */
export function position(typed) {
  const parts = typed.trim().match(/^(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d)(:\d\d(?:\.\d+)?)?)?$/);
  return parts ? `${parts[1]}T${parts[2] ?? "00:00"}${parts[3] ?? ":00"}Z` : typed.trim();
}
