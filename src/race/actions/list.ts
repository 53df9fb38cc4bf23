// The workspace's races, as text.
import { redact } from "../../context/redact/index.ts";
import type { App } from "../../fork/app.ts";
import { formatFact } from "../../fork/finish/report.ts";
import type { Races } from "../../fork/races.ts";
import { type Invocation, isByHand } from "../../fork/start/admit.ts";
import type { ForkView } from "../../fork/view.ts";
import { formatBytes, oneLine, plural } from "../../util/text.ts";
import { type Survey, surveyWorkspace } from "../find.ts";
import { countAttempts, describeApplies } from "../format.ts";
import { measureDisk } from "./discard.ts";

const LISTED = 50;

function describeRace(race: Survey["races"][number]): string {
  const state = race.running ? "running" : `${describeApplies(race) || "nothing"} applied`;
  return [race.id, !race.own && "another chat's", state, countAttempts(race), oneLine(race.task, 80)]
    .filter(Boolean)
    .join(" · ");
}

async function describeDisk(app: App): Promise<string[]> {
  const disk = await measureDisk(app);
  if (!disk?.bytes) return [];
  return [
    `disk: ${formatBytes(disk.bytes)}${disk.freeable > 0 ? `; /forks clean frees ${formatBytes(disk.freeable)}` : ""}`,
  ];
}

/** An attempt goes beneath its race. */
export async function listRaces(app: App, invocation: Invocation, forks: ForkView[]): ReturnType<Races["list"]> {
  const chatID = invocation.caller.session.id;
  const [{ races, damaged, expired = [] }, disk] = await Promise.all([
    surveyWorkspace(app, chatID),
    isByHand(invocation) ? describeDisk(app) : [],
  ]);
  const attemptsOf = (id: string): ForkView[] => forks.filter(({ race }) => race?.id === id && race.attempt);
  const lines = [
    ...races
      .slice(0, LISTED)
      .flatMap((race) => [
        formatFact(describeRace(race)),
        ...attemptsOf(race.id).map((fork) => `  ${formatFact(app.format.row(fork))}`),
      ]),
    ...(races.length > LISTED ? [`(${plural(races.length - LISTED, "earlier race")} not listed)`] : []),
    ...damaged.map(({ id, reason }) => formatFact(`${id} · damaged, and can only be discarded · ${reason}`)),
    ...expired.slice(-LISTED).map(formatFact),
    ...disk,
  ];
  // The races of a chat that this one carries on from were described for another provider.
  const isForeign = !isByHand(invocation) && forks.some(({ source }) => source !== chatID);
  return {
    lines: isForeign ? await Promise.all(lines.map((line) => redact(line))) : lines,
    hasOwn: races.some(({ own }) => own),
  };
}
