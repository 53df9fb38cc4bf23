import { Refusal } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import { type Repo, type StoredRace, updateRace } from "../workspace/index.ts";
import { type Attempt, RACE_VERSION, type Race, type RaceRecord, raceSchema, toWorkID } from "./record.ts";
import { upgrade } from "./upgrade.ts";

function parseRecord(id: string, record: unknown): RaceRecord {
  const { data, error } = raceSchema.safeParse(upgrade(record));
  if (data) return data;
  const [{ path = [], message = "" } = {}] = error.issues;
  const isNewer =
    typeof record === "object" && record !== null && "version" in record && Number(record.version) > RACE_VERSION;
  const why = isNewer ? "a newer release wrote it. Update the plugin" : `${path.join(".")}: ${message}`;
  throw new Refusal(`The record of race ${id} cannot be read: ${oneLine(why)}.`, "unreadable");
}

export function toRace({ id, base, bases, attempts: commits, state, createdAt, ...stored }: StoredRace): Race {
  const applies = stored.applies.map(({ attempt, files }) => ({ work: toWorkID(attempt), files }));
  const running = state === "running";
  return { ...parseRecord(id, stored.record), id, base, bases, commits, applies, createdAt, running };
}

/** Changes the record as it is stored now. A race never changes its kind. */
export async function changeRace<Stored extends RaceRecord>(
  repo: Repo,
  { id }: Race<Stored>,
  change: (record: Stored) => void,
): Promise<Race<Stored>> {
  const stored = await updateRace(repo, id, (current) => {
    const record = parseRecord(id, current) as Stored;
    change(record);
    return record;
  });
  return toRace(stored) as Race<Stored>;
}

export function putAttempt(record: RaceRecord, attempt: Attempt): void {
  record.attempts[attempt.number - 1] = attempt;
}
