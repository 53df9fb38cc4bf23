// Folders in use at the same time share the machine: a fixed port, a database, the processor.
import { EventEmitter, once } from "node:events";
import { Places } from "../util/places.ts";
import { processWide } from "../util/shared.ts";

interface Occupant {
  hasRun(): boolean;
  met: Set<Occupant>;
}

/** Those of one workspace, whichever race they belong to. */
class Neighbours {
  /** For graded runs, which take turns. */
  readonly turns = new Places();
  private readonly present = new Set<Occupant>();
  private readonly departures = new EventEmitter().setMaxListeners(0);

  /** `wasDisturbed` says whether another folder that ran commands was in use at any time since. */
  arrive(hasRun: () => boolean): { wasDisturbed(): boolean; leave(): void } {
    const occupant: Occupant = { hasRun, met: new Set(this.present) };
    for (const other of this.present) other.met.add(occupant);
    this.present.add(occupant);
    return {
      wasDisturbed: () => [...occupant.met].some((other) => other.hasRun()),
      leave: () => {
        occupant.met.clear();
        this.present.delete(occupant);
        this.departures.emit("left");
      },
    };
  }

  /** Resolves when no folder that has run commands is in use, or when `signal` fires. */
  async untilQuiet(signal: AbortSignal): Promise<void> {
    while (!signal.aborted && [...this.present].some((occupant) => occupant.hasRun()))
      await once(this.departures, "left", { signal }).catch(() => {});
  }
}

const workspaces = processWide("neighbours", () => new Map<string, Neighbours>());

export function neighboursIn(root: string): Neighbours {
  const neighbours = workspaces.get(root) ?? new Neighbours();
  workspaces.set(root, neighbours);
  return neighbours;
}
