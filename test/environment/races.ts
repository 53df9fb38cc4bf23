// What the end-to-end tests of attempts' environments share.
import { expect } from "bun:test";
import { readFileSync } from "node:fs";
import { field } from "../support/opencode.ts";
import { attemptIn } from "../support/races.ts";

export const permission = { fork_race: "allow", fork_apply: "allow" };
const commands = { setupCommand: "sh setup.sh", testCommand: "sh test.sh", teardownCommand: "sh teardown.sh" };
export const options = (sandbox) => ({ race: { ...commands, select: "manual", extraTestSeconds: 0, sandbox } });
export const files = {
  "setup.sh": "",
  "test.sh": "",
  "teardown.sh": "",
  "value.txt": "6\n",
  ".gitignore": "CLAUDE.md\n*.pid\nCargo.lock\n__pycache__\n",
};
export const testsOf = (result, ...numbers) => numbers.map((number) => field(attemptIn(result, number), "tests"));
export const [PASSED, FAILED] = [expect.stringMatching(/^passed(?!, but)/), expect.stringMatching(/^failed/)];

/** A server that the setup starts and a watcher that an attempt leaves, which both write to `log`. */
export function useLog(log) {
  const logged = (kind) =>
    [...readFileSync(log, "utf8").matchAll(new RegExp(`^${kind} (.*)`, "gm"))].map(([, rest]) => rest);
  const SERVER = {
    "setup.sh": `sleep 300 & echo $! > server.pid; echo server $! >> ${log}; echo up $BOOMERANG_ATTEMPT $BOOMERANG_PORT >> ${log}`,
    "teardown.sh": `kill -0 $(cat server.pid) && echo down $BOOMERANG_ATTEMPT $BOOMERANG_PORT >> ${log}`,
  };
  const WATCHER = `nohup env -i setsid sh -c 'echo watcher $$ >> ${log}; while sleep 0.1; do date > watched.txt; done' >/dev/null 2>&1 &
    until [ -s watched.txt ]; do sleep 0.1; done`;
  return { logged, SERVER, WATCHER };
}
