import { readlinkSync } from "node:fs";
import { runProgram } from "../../util/program.ts";
import { listNames } from "./state.ts";

const LSOF_TIMEOUT_MS = 10_000;

function readLinks(pid: string): string[] {
  return ["cwd", "exe"].flatMap((name) => {
    try {
      return readlinkSync(`/proc/${pid}/${name}`);
    } catch {
      return [];
    }
  });
}

/** The working folders and programs of the running processes. Undefined where they cannot be listed. */
export async function listPathsInUse(): Promise<string[] | undefined> {
  if (process.platform === "linux") {
    const pids = listNames("/proc").filter((name) => /^\d+$/.test(name));
    return pids.length > 0 ? pids.flatMap(readLinks) : undefined;
  }
  const result = await runProgram("lsof", ["-n", "-w", "-d", "cwd", "-Fn"], { timeoutMs: LSOF_TIMEOUT_MS }).catch(
    () => undefined,
  );
  const paths = result?.stdout.toString().match(/(?<=^n).+/gm);
  return paths && !result?.stoppedBy ? paths : undefined;
}
