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

/** A record's timestamp in UTC, with its date unless that is today. @param {string} timestamp */
export function time(timestamp) {
  const [date, clock] = timestamp.split("T");
  if (!clock) return timestamp === "null" ? "none" : timestamp;
  return new Date().toISOString().startsWith(date) ? clock.slice(0, -1) : `${date} ${clock.slice(0, 5)}`;
}
