// One browser for a file of tests, and one gateway for those of them that need nothing special.
import { after } from "node:test";
import { launch, pageFor } from "./browser.js";
import { Gateway } from "./gateway.js";

export const [browser, gateway] = await Promise.all([launch(), new Gateway({ flags: ["--heartbeat=200ms"] }).start()]);
after(() => Promise.all([browser.close(), gateway.close()]));

/** Opens the console at a route. */
export const visit = (t, route, at = gateway) => pageFor(t, browser, `${at.url}/#/${route}`);
