import { messageOf } from "../../util/errors.ts";
import { thisProcess } from "../../util/owner.ts";
import { oneLine } from "../../util/text.ts";
import type { App } from "../app.ts";
import { describeChanges, type ForkReport } from "../finish/report.ts";
import { writeMarker } from "../store/markers.ts";
import type { Fork, ForkRecord } from "../store/record.ts";
import { sumUsage } from "../view.ts";
import { recordSpend } from "./spend.ts";

/** Keeps one run's record, marker and history line. What fails here is named in the result, and never replaces it. */
export class Bookkeeper {
  constructor(
    private readonly app: App,
    private readonly fork: Fork,
    /** Lines for the result. */
    readonly notes: string[],
  ) {}

  async open(): Promise<void> {
    const { record, session } = this.fork;
    // A new fork's session was made with this record.
    const isStored = record.status === "running" && record.elapsedMs === 0;
    Object.assign(record, { status: "running", cause: "", owner: thisProcess(), startedAt: Date.now() });
    const { status, cause, owner, agent, model, background, origins, startedAt } = record;
    await Promise.all([
      this.warnOnFailure("recovery after a crash is off", async () =>
        writeMarker({ sessionID: session.id }, this.app.host.directory),
      ),
      isStored || this.save({ status, cause, owner, agent, model, background, origins, startedAt }),
    ]);
  }

  /** `reports` says that the result goes to the parent as a message. */
  async close(report: ForkReport, reports: boolean): Promise<void> {
    const { record, session } = this.fork;
    const { status, usage, changes } = report;
    const ending = {
      status,
      cause: oneLine(report.cause ?? "", 1000),
      endedAt: Date.now(),
      ...(changes && describeChanges(record, changes)),
      usage: sumUsage([record.usage, usage]),
      elapsedMs: record.elapsedMs + Math.max(1, report.elapsedMs),
    };
    const { kind, tried, model, race, origins, returnedTokens } = Object.assign(record, ending);
    await this.warnOnFailure("its cost is missing from the history", () =>
      recordSpend(this.app, { id: session.id, kind, status, model: report.model, race: race?.id, ...usage }),
    );
    if (reports) {
      const origin = origins?.at(-1);
      if (origin) origin.changed = ending.changed;
      record.undelivered = {
        key: `${session.id}:${ending.elapsedMs}`,
        ...this.app.format.delivery(report),
        // Whoever stopped it knows already, and needs no answer from the model.
        wake: status !== "stopped" && status !== "interrupted",
      };
    }
    const result = reports && { undelivered: record.undelivered, origins };
    await this.save({ ...ending, tried, model, returnedTokens, ...result });
  }

  async save(fields: Partial<ForkRecord>): Promise<void> {
    await this.warnOnFailure("its record was not saved", () => this.app.host.store(this.fork.session.id, fields));
  }

  async warnOnFailure<T>(consequence: string, job: () => Promise<T>): Promise<T | undefined> {
    try {
      return await job();
    } catch (error) {
      this.notes.push(`warning: ${consequence}: ${oneLine(messageOf(error))}`);
      return undefined;
    }
  }
}
