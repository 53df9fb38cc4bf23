import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import type { Socket } from "node:net";
import path from "node:path";
import { messageOf } from "../../util/errors.ts";
import { oneLine } from "../../util/text.ts";
import { encode, type PaneLaunch } from "../protocol.ts";

const KILL_AFTER_MS = 1000;

function reportFailure(feed: Socket, cause: string): void {
  feed.end(encode({ kind: "failed", cause: oneLine(cause) }), () => process.exit(0));
  setTimeout(() => process.exit(0), KILL_AFTER_MS);
}

function stopWithFeed(child: ChildProcess, feed: Socket): void {
  const stop = (): void => {
    child.kill("SIGTERM");
    setTimeout(() => child.kill("SIGKILL"), KILL_AFTER_MS);
  };
  for (const signal of ["SIGHUP", "SIGTERM"]) process.on(signal, stop);
  if (feed.destroyed) stop();
  else feed.on("close", stop);
}

/** Keeps a failed program's last words on screen. */
async function waitForKey(cause: string): Promise<void> {
  process.stdin.setRawMode(true);
  process.stdout.write(`\r\n${oneLine(cause)}. Press any key to close this pane.`);
  await once(process.stdin, "data");
}

/** Gives the pane's terminal to a program, and exits after it. */
export async function launchProgram({ argv, env, directory, lasting }: PaneLaunch, feed: Socket): Promise<void> {
  const [program = "", ...args] = argv;
  const name = path.basename(program);
  // With BUN_BE_BUN still set, any program built with Bun, OpenCode included, would start as plain Bun.
  const { BUN_BE_BUN: _asBun, BUN_JSC_useJIT: _jit, ...inherited } = process.env;
  const entries = Object.entries({ ...inherited, ...env, PWD: directory }).filter(([, value]) => value !== null);
  let child: ChildProcess;
  try {
    child = spawn(program, args, { cwd: directory, env: Object.fromEntries(entries), stdio: "inherit" });
    await once(child, "spawn");
  } catch (error) {
    return reportFailure(feed, `${name} could not be started in ${directory}: ${messageOf(error)}`);
  }

  // The terminal sends these to the program too, which decides what they mean.
  for (const signal of ["SIGINT", "SIGQUIT"]) process.on(signal, () => {});
  if (lasting) feed.write(encode({ kind: "started" }));
  else stopWithFeed(child, feed);

  const [status] = await once(child, "exit");
  if (status && !child.killed) {
    const cause = `${name} exited with status ${status}`;
    if (!lasting) return reportFailure(feed, cause);
    await waitForKey(cause);
  }
  process.exit(0);
}
