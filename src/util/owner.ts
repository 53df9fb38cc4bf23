// Tells whether the process that started something is still alive.
// A beacon is an empty file that shows a process to be alive where its pid says nothing. The process holds a lock on
// it, which other containers see and the kernel drops at its death, and touches it, which other machines see.
// SQLite is here only because nothing else in Bun takes a file lock.
import { Database } from "bun:sqlite";
import { randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, readlinkSync, rmSync, statSync, utimesSync } from "node:fs";
import { hostname, uptime } from "node:os";
import path from "node:path";
import { z } from "zod";
import { codeOf } from "./errors.ts";
import { dataDirectory } from "./paths.ts";
import { tryOr } from "./try-or.ts";

/** Names the process that is running something, so that another can tell live work from abandoned work. */
export const ownerSchema = z.object({
  pid: z.number(),
  /** Only for messages: it changes with the network. */
  host: z.string(),
  /** Tells a reused pid from the original. Linux only. */
  started: z.string().optional(),
  /** The running kernel: its boot id on Linux, elsewhere the second at which it booted. */
  boot: z.string().optional(),
  /** The pid namespace, which differs between containers. Linux only. */
  namespace: z.string().optional(),
  /** The name of its beacon. */
  beacon: z
    .string()
    .regex(/^[\w-]+$/)
    .optional(),
});

export type Owner = z.infer<typeof ownerSchema>;

/** A process on another machine counts as dead once it has not touched its beacon for this long. */
const SILENCE_MS = 60_000;
/** A boot time is worked out from two clocks. */
const BOOT_SLACK_SECONDS = 2;
const TOUCH_EVERY_MS = 10_000;
const LEFTOVER_MS = 24 * 60 * 60 * 1000;

const unlessMissing = (read: () => string): string | undefined => tryOr(undefined, read)?.trim();

/** From /proc. Undefined where there is none, or no such process. `started` is in clock ticks since boot. */
export function readProcess(
  pid: number,
): { isDead: boolean; parent: number; group: number; started: string } | undefined {
  const stat = unlessMissing(() => readFileSync(`/proc/${pid}/stat`, "latin1"));
  if (!stat) return undefined;
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  // A process whose first thread has ended shows as a zombie while the others run.
  const isDead = /[ZX]/.test(fields[0] ?? "") && Number(fields[17]) <= 1;
  return { isDead, parent: Number(fields[1]), group: Number(fields[2]), started: fields[19] ?? "" };
}

let identity: (Omit<Owner, "host"> & { beacon: string }) | undefined;

function identify(): NonNullable<typeof identity> {
  identity ??= {
    pid: process.pid,
    started: readProcess(process.pid)?.started,
    boot:
      unlessMissing(() => readFileSync("/proc/sys/kernel/random/boot_id", "utf8")) ??
      String(Math.round(Date.now() / 1000 - uptime())),
    namespace: unlessMissing(() => readlinkSync("/proc/self/ns/pid")),
    beacon: randomUUID(),
  };
  return identity;
}

/** A connection that is collected gives up its lock. */
const held = new Map<string, Database>();

/** If its folder has gone, the next `lightBeacon` makes it again. */
const touch = (file: string): void => tryOr(undefined, () => utimesSync(file, new Date(), new Date()));

/** Undefined if there is no such beacon. */
function readBeaconAge(file: string): number | undefined {
  return tryOr(undefined, () => Date.now() - statSync(file).mtimeMs);
}

function isBeaconHeld(file: string): boolean {
  let database: Database | undefined;
  try {
    database = new Database(file, { readonly: true });
    database.run("PRAGMA schema_version");
    return false;
  } catch (error) {
    return codeOf(error) === "SQLITE_BUSY";
  } finally {
    database?.close();
  }
}

function removeLeftovers(folder: string): void {
  for (const file of readdirSync(folder).map((name) => path.join(folder, name))) {
    if ((readBeaconAge(file) ?? 0) > LEFTOVER_MS && !isBeaconHeld(file)) rmSync(file, { force: true });
  }
}

/** Keeps the beacon for as long as this process lives. Never throws: without one, the pid is all there is to go by. */
function lightBeacon(file: string): void {
  if (held.has(file) && readBeaconAge(file) !== undefined) return;
  try {
    mkdirSync(path.dirname(file), { recursive: true, mode: 0o700 });
    const database = new Database(file);
    if (!held.has(file)) setInterval(touch, TOUCH_EVERY_MS, file).unref();
    held.get(file)?.close();
    held.set(file, database);
    database.run("PRAGMA busy_timeout = 100; PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
    removeLeftovers(path.dirname(file));
  } catch {
    // The disk is full or read-only, or it has no locks.
  }
}

/** `folder` is one that whoever reads the record can see too. `isAlive` must be given the same. */
export function thisProcess(folder: string = dataDirectory()): Owner {
  lightBeacon(path.join(folder, "owners", identify().beacon));
  return { ...identify(), host: hostname() };
}

function sharesKernel({ boot }: Owner): boolean {
  const ours = identify().boot;
  return boot === ours || Math.abs(Number(boot) - Number(ours)) <= BOOT_SLACK_SECONDS;
}

/** Whether its pid means here what it meant there. That is assumed of a stored owner that names no kernel. */
function sharesPids(owner: Owner): boolean {
  return owner.boot === undefined || (sharesKernel(owner) && owner.namespace === identify().namespace);
}

export function isThisProcess(owner: Owner): boolean {
  const { pid, started } = identify();
  return owner.pid === pid && (owner.started ?? started) === started && sharesPids(owner);
}

/** Errs towards alive: a process of another user cannot always be checked. */
function isRunningHere(owner: Owner): boolean {
  try {
    process.kill(owner.pid, 0);
  } catch (error) {
    if (codeOf(error) === "ESRCH") return false;
  }
  const { isDead, started } = readProcess(owner.pid) ?? {};
  return !isDead && (!owner.started || !started || owner.started === started);
}

export function isAlive(owner: Owner, folder: string = dataDirectory()): boolean {
  if (sharesPids(owner) || !owner.beacon) return isRunningHere(owner);
  const beacon = path.join(folder, "owners", owner.beacon);
  const age = readBeaconAge(beacon);
  if (age === undefined) return isRunningHere(owner);
  if (isBeaconHeld(beacon)) return true;
  // Locks do not reach every other machine. A namesake that has been silent since before our boot was this machine.
  const hasRebooted = owner.host === hostname() && age > uptime() * 1000;
  return !sharesKernel(owner) && !hasRebooted && age < SILENCE_MS;
}
