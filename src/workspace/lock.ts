// A lock is a folder that holds one uniquely named file, which names the owner. Renaming a folder onto it works only
// while it is empty, and a dead owner's file is removed by its own name, so two processes never both win.
import { randomUUID } from "node:crypto";
import { mkdirSync, renameSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { setTimeout } from "node:timers/promises";
import { z } from "zod";
import { codeOf, Refusal } from "../util/errors.ts";
import { parseJson } from "../util/json.ts";
import { isAlive, ownerSchema, thisProcess } from "../util/owner.ts";
import { isMissing, listNames, readIfPresent } from "./files.ts";

export type Unlock = () => void;

interface LockOptions {
  /** Where owners keep their beacons, for a lock outside the data folder. */
  beacons?: string;
  /** For work that frees space: on a full disk it goes ahead without a ticket, if nobody holds the lock. */
  evenIfFull?: boolean;
}

const PATIENCE_MS = 60_000;
const TAKEN = new Set(["ENOTEMPTY", "EEXIST", "EPERM"]);
const FULL = new Set(["ENOSPC", "EDQUOT"]);

const ticketSchema = z.object({ version: z.number(), owner: ownerSchema });

function isHeld(file: string, beacons?: string): boolean {
  // A ticket is complete before it appears, so only a power cut can tear it.
  const ticket = ticketSchema.safeParse(parseJson(readIfPresent(file) ?? "")).data;
  return ticket !== undefined && isAlive(ticket.owner, beacons);
}

/** Whether a live process holds a lock in the data folder. Writes nothing. */
export function isLocked(lock: string): boolean {
  return listNames(lock).some((name) => isHeld(path.join(lock, name)));
}

function clearIfAbandoned(lock: string, beacons?: string): boolean {
  try {
    for (const name of listNames(lock)) {
      if (isHeld(path.join(lock, name), beacons)) return false;
      rmSync(path.join(lock, name), { force: true });
    }
    rmdirSync(lock);
    return true;
  } catch (error) {
    if (isMissing(error)) return true;
    if (TAKEN.has(codeOf(error) ?? "")) return false;
    throw error;
  }
}

export function tryLock(lock: string, { beacons, evenIfFull }: LockOptions = {}): Unlock | undefined {
  if (!clearIfAbandoned(lock, beacons)) return undefined;
  const ticket = randomUUID();
  const draft = `${lock}.${ticket}`;
  try {
    mkdirSync(draft, { recursive: true });
    writeFileSync(path.join(draft, ticket), JSON.stringify({ version: 1, owner: thisProcess(beacons) }));
    renameSync(draft, lock);
    return () => rmSync(path.join(lock, ticket), { force: true });
  } catch (error) {
    rmSync(draft, { recursive: true, force: true });
    if (TAKEN.has(codeOf(error) ?? "")) return undefined;
    if (evenIfFull && FULL.has(codeOf(error) ?? "")) return () => {};
    throw error;
  }
}

export async function withLock<T>(lock: string, work: () => Promise<T>, options: LockOptions = {}): Promise<T> {
  const deadline = Date.now() + PATIENCE_MS;
  let unlock = tryLock(lock, options);
  while (!unlock) {
    if (Date.now() > deadline) throw new Refusal(`Gave up waiting for ${lock}, which a running process holds.`, "busy");
    await setTimeout(5 + Math.random() * 20);
    unlock = tryLock(lock, options);
  }
  try {
    return await work();
  } finally {
    unlock();
  }
}
