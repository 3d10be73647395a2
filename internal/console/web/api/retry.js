// Waiting, and trying again.
import { Problem } from "./problem.js";
import { credential, session } from "./session.js";

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 5000;

/** The problem of each call that is being tried again. The page sets `onchange`, to show them. */
export const retries = { problems: /** @type {Map<unknown, Problem>} */ (new Map()), onchange() {} };

/** Ends early if the signal aborts. @param {number} milliseconds @param {AbortSignal} signal */
export function sleep(milliseconds, signal) {
  return new Promise((resolve) => {
    const wake = () => resolve(signal.removeEventListener("abort", wake));
    signal.addEventListener("abort", wake);
    setTimeout(wake, milliseconds);
  });
}

/** Returns the error if waiting or signing in may mend it, and otherwise throws it. @param {unknown} error */
export function retryableOrThrow(error) {
  if (error instanceof Problem && (error.isTransient || error.status === 401)) return error;
  throw error;
}

/**
 * Waits until a call is worth making again.
 * @param {Problem} problem @param {number} failures In a row.
 * @param {string | null} token The one that the call had. @param {AbortSignal} signal
 */
export async function backOff(problem, failures, token, signal) {
  if (problem.status !== 401) {
    const delay = Math.min(FIRST_RETRY_MS * 2 ** (failures - 1), LONGEST_RETRY_MS) * (0.5 + Math.random());
    await sleep(delay + 1000 * (problem.members.retry_after ?? 0), signal);
  } else if (token === credential.get()) {
    await session.renew(problem);
  }
  signal.throwIfAborted();
}

/**
 * Repeats a call that is safe to repeat.
 * @template T @param {() => Promise<T>} attempt @param {AbortSignal} signal @returns {Promise<T>}
 */
export async function withRetries(attempt, signal, mostAttempts = Infinity) {
  try {
    for (let attempts = 1; ; attempts++) {
      const token = credential.get();
      try {
        return await attempt();
      } catch (error) {
        signal.throwIfAborted();
        if (attempts >= mostAttempts) throw error;
        const problem = retryableOrThrow(error);
        if (problem.isTransient) retries.problems.set(attempt, problem);
        retries.onchange();
        await backOff(problem, attempts, token, signal);
      }
    }
  } finally {
    if (retries.problems.delete(attempt)) retries.onchange();
  }
}

/** Does some work again and again, until it throws or the signal aborts.
 * @param {() => Promise<unknown>} work @param {number} pauseMs @param {AbortSignal} signal
 */
export async function poll(work, pauseMs, signal) {
  while (!signal.aborted) {
    await work();
    await sleep(pauseMs, signal);
  }
}

/** A signal that aborts with its parent, or when what was expected does not come in time. @param {AbortSignal} parent */
export function watchdog(parent) {
  const hangUp = new AbortController();
  let timer = 0;
  return {
    signal: AbortSignal.any([parent, hangUp.signal, session.ended]),
    /** @param {number} milliseconds */
    expectWithin(milliseconds) {
      clearTimeout(timer);
      timer = setTimeout(() => hangUp.abort(), milliseconds);
    },
    rest: () => clearTimeout(timer),
    close() {
      clearTimeout(timer);
      hangUp.abort();
    },
  };
}
