// What the sidebar and /forks list: forks that stand alone, and races in place of their attempts and judges.
import type { ForkView } from "../fork/view.ts";
import type { Race } from "../race/record.ts";
import { isRunning } from "./fork-lines.ts";

export type Listed = { fork: ForkView; race?: undefined } | { race: Race; fork?: undefined };

/** Running ones first, then the newest. `forks` are oldest first. */
export function listTogether(forks: ForkView[], races: Race[]): Listed[] {
  const unplaced = new Map(races.map((race) => [race.id, race]));
  const listed = forks.toReversed().flatMap((fork): Listed[] => {
    if (!fork.race) return [{ fork }];
    const race = unplaced.get(fork.race.id);
    return race && unplaced.delete(race.id) ? [{ race }] : [];
  });
  const all = [...listed, ...[...unplaced.values()].map((race) => ({ race }))];
  const runs = ({ fork, race }: Listed): number => Number(fork ? isRunning(fork) : race.running);
  return all.sort((a, b) => runs(b) - runs(a));
}
