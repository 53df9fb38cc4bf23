// A beacon is an empty file that shows a process to be alive where its pid says nothing. The process holds a lock on
// it, which other containers see and the kernel drops at its death, and touches it, which other machines see.
// SQLite is here only because nothing else in Bun takes a file lock.

import { Database } from "bun:sqlite";
import { mkdirSync, readdirSync, rmSync, statSync, utimesSync } from "node:fs";
import path from "node:path";
import { codeOf } from "./errors.ts";
import { tryOr } from "./try-or.ts";

const TOUCH_EVERY_MS = 10_000;
const LEFTOVER_MS = 24 * 60 * 60 * 1000;

/** A connection that is collected gives up its lock. */
const held = new Map<string, Database>();

/** If its folder has gone, the next `lightBeacon` makes it again. */
const touch = (file: string): void => tryOr(undefined, () => utimesSync(file, new Date(), new Date()));

/** Undefined if there is no such beacon. */
export function readBeaconAge(file: string): number | undefined {
  return tryOr(undefined, () => Date.now() - statSync(file).mtimeMs);
}

export function isBeaconHeld(file: string): boolean {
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
export function lightBeacon(file: string): void {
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
