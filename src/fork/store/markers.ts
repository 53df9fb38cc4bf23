// A small file for each fork that is running and each result that is owed, so that a start-up finds what a crash
// left behind without listing every session.
import { mkdirSync, rmSync } from "node:fs";
import { readdir, readFile, rename } from "node:fs/promises";
import path from "node:path";
import { z } from "zod";
import { isAlive, ownerSchema, thisProcess } from "../../util/owner.ts";
import { dataDirectory } from "../../util/paths.ts";
import { tryOr } from "../../util/try-or.ts";
import { writeAtomically } from "../../workspace/files.ts";
import { originSchema, postingSchema } from "./record.ts";

const markerSchema = z.object({
  version: z.number(),
  sessionID: z.string(),
  directory: z.string(),
  owner: ownerSchema,
  /** A race's result, which no one fork's record holds. `sessionID` is then the chat that it is owed to. */
  owed: z.object({ result: postingSchema, origin: originSchema.optional() }).optional(),
});

type Marker = z.infer<typeof markerSchema>;
export type Marked = Pick<Marker, "sessionID" | "owed">;

const folder = (): string => path.join(dataDirectory(), "running");

function fileOf({ sessionID, owed }: Marked): string {
  const name = owed ? Buffer.from(owed.result.key).toString("base64url") : sessionID;
  return path.join(folder(), `${name}.${process.pid}.json`);
}

export function writeMarker({ sessionID, owed }: Marked, directory: string): void {
  mkdirSync(folder(), { recursive: true, mode: 0o700 });
  const marker: Marker = { version: 1, sessionID, directory, owner: thisProcess(), owed };
  writeAtomically(fileOf(marker), JSON.stringify(marker));
}

/** A marker left behind costs one look at the next start. */
export function clearMarker(marked: Marked): void {
  tryOr(undefined, () => rmSync(fileOf(marked), { force: true }));
}

async function claim(name: string, directory: string): Promise<Marked[]> {
  const file = path.join(folder(), name);
  const marker = markerSchema.parse(JSON.parse(await readFile(file, "utf8")));
  const renamedBy = Number(name.split(".")[1]);
  const owner = renamedBy === marker.owner.pid ? marker.owner : { pid: renamedBy, host: marker.owner.host };
  if (marker.directory !== directory || isAlive(owner)) return [];
  // Of two OpenCodes that start together, only one can rename it.
  await rename(file, fileOf(marker));
  writeMarker(marker, directory);
  return [marker];
}

/** Takes over the forks that a dead process started from `directory`, and the results that it owed. */
export async function claimAbandoned(directory: string): Promise<Marked[]> {
  // An older release may have left an owed result as `.owed`.
  const names = (await readdir(folder()).catch(() => [])).filter((name) => /\.(?:json|owed)$/.test(name));
  return (await Promise.all(names.map((name) => claim(name, directory).catch(() => [])))).flat();
}
