import { z } from "zod";
import { messageOf, Refusal } from "../../util/errors.ts";
import { isAlive, isThisProcess, type Owner, ownerSchema, thisProcess } from "../../util/owner.ts";
import { parseStored } from "../../util/stored.ts";
import { tryOr } from "../../util/try-or.ts";
import { readJournal } from "../apply/journal.ts";
import { holdObjects } from "../git/hold.ts";
import { storeBlob } from "../git/objects.ts";
import { listRaceRefs, type RaceRefs, raceRef, readRaceRefs, type StoredRef, updateRefs } from "../git/refs.ts";
import { isDamage, runGit } from "../git/run.ts";
import { asUser, checkObjectId, sharedPath } from "../git/store.ts";
import { withLock } from "../lock.ts";
import { readBranch } from "../repo.ts";
import { findOrigin } from "../tree/base.ts";
import type { Repo, StoredRace } from "../types.ts";
import type { Warning } from "../warnings.ts";

/** Version 1 had no `branch`. Version 3 is kept in the store, and not in the user's repository. */
const envelopeSchema = z.object({
  version: z.literal([1, 2, 3]),
  owner: ownerSchema.optional(),
  /** The user's when the race began. Null for a detached HEAD. */
  branch: z.string().nullable().optional(),
  createdAt: z.number(),
  updatedAt: z.number(),
  record: z.unknown().optional(),
});

type Envelope = z.infer<typeof envelopeSchema>;

/** Races that this process has ended, though their records could not be made to say so, as on a full disk. */
class GivenUpRaces extends Set<string> {}

function isAtWork(repo: Repo, id: string, owner: Owner): boolean {
  return isThisProcess(owner)
    ? !repo.registry.part(GivenUpRaces).has(sharedPath(repo, id))
    : isAlive(owner, sharedPath(repo));
}

function refuseDamaged(id: string, damage: string): never {
  throw new Refusal(`${id} is damaged: ${damage}.`, "unreadable");
}

function requireRef(id: string, refs: RaceRefs, name: string): StoredRef {
  if (refs.size === 0) throw new Refusal(`There is no race "${id}" in this repository.`, "not-found");
  const ref = refs.get(name) ?? refuseDamaged(id, `${raceRef(id, name)} is missing`);
  return ref.isDamaged ? refuseDamaged(id, `${raceRef(id, name)} is torn, or its object is empty or missing`) : ref;
}

function readEnvelope(id: string, refs: RaceRefs): Envelope {
  return parseStored(envelopeSchema, requireRef(id, refs, "record").text, `The record of race ${id}`);
}

/** Says so of a damaged race too, if its record can still be read. */
export function isRaceRunning(repo: Repo, id: string, refs: RaceRefs): boolean {
  const owner = tryOr(undefined, () => readEnvelope(id, refs).owner);
  return owner !== undefined && isAtWork(repo, id, owner);
}

/** Git finds damage deeper than a race's refs only when it reads that far. This names the race. */
export function blameRace(id: string): (error: unknown) => never {
  return (error) => {
    if (isDamage(error)) refuseDamaged(id, messageOf(error));
    throw error;
  };
}

/** By attempt: the saved commits, or with "base-" the bases. */
export function listCommits(refs: RaceRefs, prefix = ""): Record<number, string> {
  const found = [...refs].filter(([name, ref]) => new RegExp(`^${prefix}\\d+$`).test(name) && !ref.isDamaged);
  return Object.fromEntries(found.map(([name, ref]) => [name.slice(prefix.length), ref.id]));
}

/** Refuses one that is missing or damaged. */
export function describeRace(repo: Repo, id: string, refs: RaceRefs): StoredRace {
  const { owner, createdAt, updatedAt, record } = readEnvelope(id, refs);
  for (const name of refs.keys()) requireRef(id, refs, name);
  // The pending journal is read only to find damage.
  const [latest] = [refs.get("applied"), refs.get("pending")].map((ref) => ref && readJournal(id, ref));
  const applies = latest ? [...latest.earlier, latest] : [];
  return {
    id,
    base: requireRef(id, refs, "base").id,
    bases: listCommits(refs, "base-"),
    attempts: listCommits(refs),
    applies: applies.map(({ attempt, files }) => (files ? { attempt, files } : { attempt })),
    wasApplied: refs.keys().some((name) => /^(applied$|former-)/.test(name)),
    state: owner ? (isAtWork(repo, id, owner) ? "running" : "abandoned") : "ended",
    createdAt,
    updatedAt,
    record,
  };
}

/** The race is running, owned by this process, until `setRaceRunning(…, false)`. */
export async function createRace(repo: Repo, id: string, base: string, record: unknown): Promise<StoredRace> {
  const createBase = `create ${raceRef(id, "base")} ${checkObjectId(base)}`;
  const stamps = { createdAt: Date.now(), updatedAt: Date.now() };
  const owner = thisProcess(sharedPath(repo));
  const [branch] = await Promise.all([readBranch(repo), holdObjects(repo)]);
  const envelope: Envelope = { version: 3, owner, branch, ...stamps, record };
  const blob = await storeBlob(repo, JSON.stringify(envelope));
  await updateRefs(repo, [createBase, `create ${raceRef(id, "record")} ${blob}`]);
  return { id, base, bases: {}, attempts: {}, applies: [], wasApplied: false, state: "running", ...stamps, record };
}

/** Undefined if there is none. Refuses one that is damaged. */
export async function readRace(repo: Repo, id: string): Promise<StoredRace | undefined> {
  const refs = await readRaceRefs(repo, id);
  return refs.size > 0 ? describeRace(repo, id, refs) : undefined;
}

interface StoredRaces {
  /** Newest first. */
  races: StoredRace[];
  /** Those that cannot be read. Each `reason` is a sentence that names the race. */
  damaged: { id: string; reason: string }[];
}

export async function surveyRaces(repo: Repo): Promise<StoredRaces> {
  const survey: StoredRaces = { races: [], damaged: [] };
  for (const [id, refs] of await listRaceRefs(repo)) {
    try {
      survey.races.push(describeRace(repo, id, refs));
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      survey.damaged.push({ id, reason: error.message });
    }
  }
  survey.races.sort((a, b) => b.createdAt - a.createdAt);
  return survey;
}

/** Writers take turns. The swap still names the old value, so that it cannot revive a discarded race. */
function changeEnvelope(
  repo: Repo,
  id: string,
  change: (old: Envelope) => Partial<Envelope>,
  commits: Record<string, string> = {},
): Promise<StoredRace> {
  const write = async (): Promise<StoredRace> => {
    const refs = await readRaceRefs(repo, id);
    const old = readEnvelope(id, refs);
    const text = JSON.stringify({ ...old, ...change(old), version: 3, updatedAt: Date.now() } satisfies Envelope);
    const blob = await storeBlob(repo, text);
    if (Object.keys(commits).length > 0) await holdObjects(repo);
    await updateRefs(repo, [
      `update ${raceRef(id, "record")} ${blob} ${refs.get("record")?.id}`,
      ...Object.entries(commits).map(([name, commit]) => `update ${raceRef(id, name)} ${checkObjectId(commit)}`),
    ]);
    for (const [name, commit] of Object.entries(commits))
      refs.set(name, { id: commit, tree: "", text: "", committedAt: 0 });
    return describeRace(repo, id, refs.set("record", { id: blob, tree: "", text, committedAt: 0 }));
  };
  return withLock(sharedPath(repo, "records.lock"), write, { beacons: sharedPath(repo) });
}

export function updateRace(repo: Repo, id: string, change: (record: unknown) => unknown): Promise<StoredRace> {
  return changeEnvelope(repo, id, (old) => ({ record: change(old.record) }));
}

/** Ending an abandoned race settles it: it is "ended" from then on. */
export async function setRaceRunning(repo: Repo, id: string, running: boolean): Promise<StoredRace> {
  const givenUp = repo.registry.part(GivenUpRaces);
  const change = ({ owner }: Envelope): Partial<Envelope> => {
    if (owner && !isThisProcess(owner) && isAlive(owner, sharedPath(repo))) {
      throw new Refusal(`${id} is running in another OpenCode (process ${owner.pid} on ${owner.host}).`, "busy");
    }
    givenUp.delete(sharedPath(repo, id));
    return { owner: running ? thisProcess(sharedPath(repo)) : undefined };
  };
  const wasGivenUp = givenUp.has(sharedPath(repo, id));
  return changeEnvelope(repo, id, change).catch((error: unknown) => {
    if (!running || wasGivenUp) givenUp.add(sharedPath(repo, id));
    throw error;
  });
}

/** What the attempt's change is measured from, in place of the race's base: a snapshot, or a merge onto one. */
export function setAttemptBase(repo: Repo, id: string, attempt: number, commit: string): Promise<StoredRace> {
  return changeEnvelope(repo, id, () => ({}), { [`base-${attempt}`]: commit });
}

export function setAttemptCommit(repo: Repo, id: string, attempt: number, commit: string): Promise<StoredRace> {
  return changeEnvelope(repo, id, () => ({}), { [attempt]: commit });
}

/** Set if the user has left the branch on which the race began. New commits on it are no switch. */
export async function findBranchSwitch(repo: Repo, id: string): Promise<Warning | undefined> {
  const [refs, now] = await Promise.all([readRaceRefs(repo, id), readBranch(repo)]);
  const { branch } = readEnvelope(id, refs);
  if (branch === undefined) return undefined;
  if (branch !== now) return { code: "left-branch", from: branch, to: now };
  if (branch !== null) return undefined;
  const { head = "HEAD" } = await findOrigin(repo, describeRace(repo, id, refs).base);
  const { status } = await runGit(["merge-base", "--is-ancestor", head, "HEAD"], { ...asUser(repo), allow: [1] });
  return status === 0 ? undefined : { code: "left-commit", commit: head };
}
