import { Refusal } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import { type Repo, type StoredRace, updateRace } from "../workspace/index.ts";
import { type Attempt, RACE_VERSION, type Race, type RaceRecord, raceSchema, WHOLE } from "./record.ts";

function parseRecord(id: string, record: unknown): RaceRecord {
  const { data, error } = raceSchema.safeParse(record);
  if (data) return data;
  const [{ path = [], message = "" } = {}] = error.issues;
  const why = path[0] === "version" ? "a newer release wrote it. Update the plugin" : `${path.join(".")}: ${message}`;
  throw new Refusal(`The record of race ${id} cannot be read: ${oneLine(why)}.`);
}

export function toRace(stored: StoredRace): Race {
  const { id, base, bases, attempts: commits, applied, applies, state, createdAt, record } = stored;
  return {
    ...parseRecord(id, record),
    id,
    base,
    bases,
    commits,
    applied,
    applies,
    createdAt,
    running: state === "running",
  };
}

export async function changeRace(repo: Repo, id: string, change: (record: RaceRecord) => void): Promise<Race> {
  const stored = await updateRace(repo, id, (current) => {
    const record = parseRecord(id, current);
    change(record);
    return { ...record, version: RACE_VERSION };
  });
  return toRace(stored);
}

export function putAttempt(record: RaceRecord, attempt: Attempt): void {
  if (attempt.number !== WHOLE) record.attempts[attempt.number - 1] = attempt;
  else if (record.split) record.split.whole = attempt;
}
