import type { App, Formatter } from "../fork/app.ts";
import type { Registry } from "../fork/registry.ts";
import { formatDelivery, formatInterruption, listFacts } from "../format/model/fork.ts";
import { formatNotes } from "../format/model/notes.ts";
import { formatEndingLine, formatProgress, formatRow, formatTitle } from "../format/people/fork.ts";
import type { Host } from "../host/host.ts";
import { parseOptions } from "../options.ts";
import { createPublisher } from "./publisher.ts";
import { raceLoader } from "./race.ts";

const format: Formatter = {
  delivery: (report) => ({ ...formatDelivery(report), line: formatEndingLine(report) }),
  interruption: (fork, changes) => ({ ...formatInterruption(fork, changes), line: formatTitle(fork) }),
  facts: listFacts,
  notes: formatNotes,
  row: formatRow,
  progress: formatProgress,
};

export function createApp(host: Host, given: unknown, registry: Registry): App {
  const parsed = parseOptions(given);
  return {
    ...parsed,
    host,
    registry,
    format,
    races: raceLoader(host),
    publish: createPublisher(host, parsed.options, registry),
  };
}
