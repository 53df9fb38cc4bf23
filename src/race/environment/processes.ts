// Tells an environment's processes from all others, by what they inherited and never by name or folder.
// Each command has a number, its scope, and passes it on in three ways:
// - the variable BOOMERANG_MARK, which `env -i` drops and servers that retitle themselves overwrite;
// - its process group, which `setsid` leaves;
// - on Linux, the limit on file locks. The kernel does not enforce it, and it survives all of those.
// So on macOS a process that both leaves its group and clears its variables is missed.
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { readFile } from "node:fs/promises";
import path from "node:path";
import { setImmediate, setTimeout } from "node:timers/promises";
import { codeOf } from "../../util/errors.ts";
import { readProcess } from "../../util/owner.ts";
import { readProgram } from "../../util/program.ts";
import type { Runner } from "./clean-up.ts";

/** Time to act on SIGTERM: `docker run` passes it on to its container, and a database frees its shared memory. */
const GRACE_MS = 1000;
const PATIENCE_MS = 10_000;
const POLL_MS = 20;
const BATCH = 100;

/** The scope of the attempt's own shell. */
export const SHELL_SCOPE = 0;
export const TEARDOWN_SCOPE = 1;

/** What the teardown may need has an odd scope, so that the watchdog can tell with no list. */
export function scopeOf(count: number, keep = false): number {
  return 2 * count + Number(keep);
}

export function endsBeforeTeardown(scope: number): boolean {
  return scope % 2 === 0;
}

interface ProcessEntry {
  pid: number;
  parent: number;
  group: number;
  /** What may be marks of ours. */
  marks: string[];
}

async function readMarks(pid: number): Promise<string[]> {
  const read = (name: string): Promise<string> => readFile(`/proc/${pid}/${name}`, "latin1").catch(() => "");
  const [limits, variables] = await Promise.all([read("limits"), read("environ")]);
  const found = [/^Max file locks +(\d+)/m.exec(limits), /(?:^|\0)BOOMERANG_MARK=(\d+)/.exec(variables)];
  return found.flatMap((match) => match?.[1] ?? []);
}

/** The live processes that started no earlier than `since`. */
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

/** False when there is no such process or group. */
function send(target: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(target, signal);
  } catch (error) {
    return codeOf(error) !== "ESRCH";
  }
}

/** Scopes by group. Forgets groups that have ended, and must be called often, since their ids will be reused. */
export function readGroups(folder: string): Map<number, number> {
  const groups = new Map<number, number>();
  try {
    for (const name of readdirSync(path.join(folder, "groups"))) {
      const file = path.join(folder, "groups", name);
      if (Number(name) > 1 && send(-Number(name), 0))
        groups.set(Number(name), parseInt(readFileSync(file, "utf8"), 10));
      else rmSync(file, { force: true });
    }
  } catch {
    // The environment has closed meanwhile, or the folder was removed. The marks remain.
  }
  return groups;
}

/** The scope of each process that is marked, is in one of `groups`, or descends from one that is. */
export function findScopes(table: ProcessEntry[], mark: string, groups: Map<number, number>): Map<number, number> {
  const scopes = new Map<number, number>();
  for (const { pid, group, marks } of table) {
    const own = marks.find((candidate) => candidate.startsWith(mark));
    const scope = own ? Number(own.slice(mark.length)) : groups.get(group);
    if (scope !== undefined && !Number.isNaN(scope)) scopes.set(pid, scope);
  }
  const children = Map.groupBy(table, ({ parent }) => parent);
  for (const [pid, scope] of scopes)
    for (const child of children.get(pid) ?? []) if (!scopes.has(child.pid)) scopes.set(child.pid, scope);
  return scopes;
}

/** Ends an environment's processes in the wanted scopes. Resolves to the ids of those that would not end. */
export async function endProcesses(
  { mark, since, folder }: Runner,
  isWanted: (scope: number) => boolean,
): Promise<number[]> {
  const startedAt = Date.now();
  const asked = new Set<number>();
  for (let emptyLooks = 0, kills = 0; ; ) {
    const table = await (process.platform === "linux" ? listFromProc(since) : listFromPs());
    const scopes = findScopes(table, mark, readGroups(folder));
    const pids = [...scopes].filter(([pid, scope]) => pid !== process.pid && isWanted(scope)).map(([pid]) => pid);
    // One look can miss a daemon that forks and exits while we read.
    emptyLooks = pids.length === 0 ? emptyLooks + 1 : 0;
    if (emptyLooks === 2) return [];
    if (emptyLooks > 0) continue;
    const waited = Date.now() - startedAt;
    if (kills > 0 && waited > PATIENCE_MS) return pids;
    if (waited > GRACE_MS) kills++;
    for (const pid of pids) {
      if (kills > 0 || !asked.has(pid)) send(pid, kills > 0 ? "SIGKILL" : "SIGTERM");
      asked.add(pid);
    }
    await setTimeout(POLL_MS);
  }
}
