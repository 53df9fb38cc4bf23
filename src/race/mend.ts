// What became of an attempt whose end is not in its race's record, going by its session and by what was saved.
import { readdirSync } from "node:fs";
import path from "node:path";
import { redact } from "../context/redact/index.ts";
import { elapsedUntilCrash } from "../fork/finish/recover.ts";
import { type Fork, INTERRUPTED_CAUSE, readRecord } from "../fork/store/record.ts";
import type { Host } from "../host/host.ts";
import { toPosix } from "../util/paths.ts";
import { headBytes } from "../util/text.ts";
import { statIfPresent } from "../workspace/files.ts";
import { findMarkers, type Repo } from "../workspace/index.ts";
import { locateKept } from "../workspace/pool/ignored.ts";
import { listAllSlots } from "../workspace/pool/owner.ts";
import { isReusable, readState, type SlotState } from "../workspace/pool/state.ts";
import { describeChange } from "./change.ts";
import { type Attempt, type Race, STORED_SUMMARY_BYTES } from "./record.ts";

const UNRECORDED = "warning: its end was recorded late, so its failed commands and refusals are not listed";

/** The folders that hold more of a race's work than its commits do. */
export function listUnsaved(raceId: string): SlotState[] {
  const states = listAllSlots().map(readState);
  return states.filter((state) => state.job?.raceId === raceId && !state.scratch && !isReusable(state));
}

async function findFork(host: Host, race: Race, { number, sessionID }: Attempt): Promise<Fork | undefined> {
  // Asking the parent leaves the attempt's folder asleep. But that chat may be gone, or another started the attempt.
  const children = await host.children(race.source).catch(() => []);
  const child = children.find((one) => {
    const link = readRecord(one)?.race;
    return link?.id === race.id && link.attempt === number;
  });
  const session = child ?? (sessionID ? await host.session(sessionID).catch(() => undefined) : undefined);
  const record = session && readRecord(session);
  return session && record && { session, record };
}

async function readAnswer(host: Host, { session }: Fork): Promise<string> {
  for await (const { role, parts } of host.transcript(session.id)) {
    const said = parts.findLast((part) => part.type === "text" && part.text.trim() !== "");
    if (role === "assistant" && said?.type === "text")
      return headBytes(await redact(said.text.trim()), STORED_SUMMARY_BYTES);
  }
  return "";
}

function findIgnored(raceId: string, attempt: number): Attempt["ignored"] {
  const folder = locateKept({ raceId, attempt });
  if (!statIfPresent(folder)) return undefined;
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => !entry.isDirectory());
  const paths = files.map(({ parentPath, name }) => toPosix(path.relative(folder, path.join(parentPath, name))));
  return { paths: paths.sort(), folder };
}

/** It had answered, and all its work is saved. After a follow-up, the commit could be the earlier run's. */
async function hasFinished(repo: Repo, race: Race, { number, toSettle }: Attempt, { record }: Fork): Promise<boolean> {
  const commit = race.commits[number];
  if (record.status !== "done" || record.startedAt !== undefined || !commit) return false;
  if (listUnsaved(race.id).some(({ job }) => job?.attempt === number)) return false;
  return !toSettle || (await findMarkers(repo, commit, toSettle)).length === 0;
}

async function findEnding(host: Host, repo: Repo, race: Race, attempt: Attempt): Promise<Partial<Attempt>> {
  const wasCut = attempt.status === "running";
  const fork = await findFork(host, race, attempt);
  if (!fork) {
    const cause = attempt.sessionID ? INTERRUPTED_CAUSE : "never started: OpenCode ended first";
    return wasCut ? { status: "interrupted", cause } : {};
  }
  const isDone = await hasFinished(repo, race, attempt, fork);
  if (!wasCut) return isDone ? { status: "done", cause: undefined } : {};
  const { session, record } = fork;
  const elapsedMs = await elapsedUntilCrash(host, fork).catch(() => record.elapsedMs);
  const known = { sessionID: session.id, usage: record.status === "running" ? session.usage : record.usage, elapsedMs };
  if (isDone) {
    const summary = await readAnswer(host, fork).catch(() => "");
    return { ...known, status: "done", summary, notes: [...attempt.notes, UNRECORDED] };
  }
  if (record.status === "running") return { ...known, status: "interrupted", cause: INTERRUPTED_CAUSE };
  if (record.status !== "done") return { ...known, status: record.status, cause: await redact(record.cause ?? "") };
  return {
    ...known,
    status: "interrupted",
    cause: "it had answered, but it is not certain that all its work is saved",
  };
}

export async function mendAttempt(host: Host, repo: Repo, race: Race, attempt: Attempt): Promise<Attempt> {
  const { number } = attempt;
  const change = number in race.commits ? await describeChange(repo, race, number) : undefined;
  const ending = await findEnding(host, repo, race, attempt);
  return { ...attempt, ...ending, change, ignored: findIgnored(race.id, number) };
}
