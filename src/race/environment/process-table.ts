import { readdirSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { setImmediate } from "node:timers/promises";
import { readProcess } from "../../util/owner.ts";
import { readProgram } from "../../util/program.ts";

export interface ProcessEntry {
  pid: number;
  parent: number;
  group: number;
  /** What may be marks of ours. */
  marks: string[];
}

const BATCH = 100;

/** A value for `since`: when this process started, or 0 where that is not known. */
export function startOf(pid: number | undefined): number {
  return Number(pid && readProcess(pid)?.started) || 0;
}

async function readMarks(pid: number): Promise<string[]> {
  const read = (name: string): Promise<string> => readFile(`/proc/${pid}/${name}`, "latin1").catch(() => "");
  const [limits, variables] = await Promise.all([read("limits"), read("environ")]);
  const found = [/^Max file locks +(\d+)/m.exec(limits), /(?:^|\0)BOOMERANG_MARK=(\d+)/.exec(variables)];
  return found.flatMap((match) => match?.[1] ?? []);
}

async function listFromProc(since: number): Promise<ProcessEntry[]> {
  const pids = readdirSync("/proc").map(Number).filter(Boolean);
  const entries: ProcessEntry[] = [];
  for (let at = 0; at < pids.length; at += BATCH) {
    const batch = pids.slice(at, at + BATCH).flatMap((pid) => {
      const stat = readProcess(pid);
      return stat && !stat.isDead && Number(stat.started) >= since
        ? readMarks(pid).then((marks) => ({ ...stat, pid, marks }))
        : [];
    });
    entries.push(...(await Promise.all(batch)));
    await setImmediate();
  }
  return entries;
}

/** For systems without /proc. ps prints a process's variables after its command. */
export async function listFromPs(): Promise<ProcessEntry[]> {
  const withVariables = process.platform === "darwin" ? "-axwwE" : "axwwe";
  const args = [withVariables, "-o", "pid=,ppid=,pgid=,stat=,command="];
  const lines = (await readProgram("/bin/ps", args, { timeoutMs: 10_000 })).split("\n");
  return lines.flatMap((line) => {
    const [, pid, parent, group] = /^\s*(\d+)\s+(\d+)\s+(\d+)\s+[^Z\s]/.exec(line) ?? [];
    const marks = [...line.matchAll(/ BOOMERANG_MARK=(\d+)/g)].flatMap((match) => match[1] ?? []);
    return pid ? { pid: Number(pid), parent: Number(parent), group: Number(group), marks } : [];
  });
}

/** The live processes. Those that started before `since` may be left out. */
export function listProcesses(since: number): Promise<ProcessEntry[]> {
  return process.platform === "linux" ? listFromProc(since) : listFromPs();
}
