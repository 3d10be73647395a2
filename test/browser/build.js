// Builds the gateway once, for all of the test files.
import { execFileSync } from "node:child_process";
import { BINARY, ROOT } from "./gateway.js";

execFileSync("go", ["build", "-o", BINARY, "./cmd/gateway"], { cwd: ROOT, stdio: "inherit" });
