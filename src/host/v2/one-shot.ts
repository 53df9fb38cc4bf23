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

/** `opencode run --standalone` starts a server that ends with it. Only its own command line says that it is `run`. */
export async function isOneShot(): Promise<boolean> {
  if (!process.argv.includes("--stdio")) return false;
  const words = await argumentsOf(process.ppid).catch(() => []);
  return words.slice(1).find((word) => /^[a-z]+$/.test(word)) === "run";
}
