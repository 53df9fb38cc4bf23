// The clients that start a server of their own, which ends with them.
import { readFile } from "node:fs/promises";
import { readProgram } from "../../util/program.ts";

async function argumentsOf(pid: number): Promise<string[]> {
  if (process.platform === "linux") return (await readFile(`/proc/${pid}/cmdline`, "utf8")).split("\0");
  const query = `(Get-CimInstance Win32_Process -Filter "ProcessId=${pid}").CommandLine`;
  const line = await (process.platform === "win32"
    ? readProgram("powershell.exe", ["-NoProfile", "-Command", query])
    : readProgram("ps", ["-o", "args=", "-p", String(pid)]));
  return line.match(/"[^"]*"|\S+/g) ?? [];
}

const isStandalone = (): boolean => process.argv.includes("--stdio");

/** `opencode acp`. */
export const isEditor = (): boolean => process.env.OPENCODE_CLIENT === "acp" && isStandalone();

/** Only the command line of `opencode run --standalone` says that it is `run`. */
export async function isOneShot(): Promise<boolean> {
  if (!isStandalone()) return false;
  const words = await argumentsOf(process.ppid).catch(() => []);
  return words.slice(1).find((word) => /^[a-z]+$/.test(word)) === "run";
}
