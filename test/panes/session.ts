import { mkdtempSync, rmSync } from "node:fs";
import path from "node:path";
import { type MultiplexerName, startTerminal, type TerminalOptions } from "../support/multiplexers.ts";

interface SessionOptions extends Omit<TerminalOptions, "command"> {
  max?: number;
  /** The executable that runs the driver, and so the viewer. */
  runtime?: string;
}

/** A multiplexer with the driver in its first pane. The pane outlives the driver, as a user's shell does. */
export async function startSession(
  name: MultiplexerName,
  { max = 4, runtime = process.execPath, ...options }: SessionOptions = {},
) {
  const own = mkdtempSync("/tmp/driver-");
  const unix = path.join(own, "socket");
  const script = 'BUN_BE_BUN=1 "$@"; echo driver ended; exec cat';
  const command = ["sh", "-c", script, "sh", runtime, path.join(import.meta.dir, "driver.ts"), unix, String(max)];
  const terminal = await startTerminal(name, { ...options, command });
  const stop = async () => {
    await terminal.stop();
    rmSync(own, { recursive: true, force: true });
  };
  await terminal.waitForText("driver ready").catch(async (error) => {
    await stop();
    throw error;
  });

  const call = async <Result>(...body: unknown[]) =>
    (await (await fetch("http://driver/", { unix, method: "POST", body: JSON.stringify(body) })).json()) as Result;

  return {
    ...terminal,
    call,
    open: (id: string, title = `title ${id}`) => call("open", id, { task: title, directory: terminal.directory }),
    say: (id: string, delta: string) => call("write", id, { kind: "text", id: "t", delta }),
    notices: () => call<string[]>("notices"),
    [Symbol.asyncDispose]: stop,
  };
}
