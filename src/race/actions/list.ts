// A chat's forks and the workspace's races, as text.
import { redact } from "../../context/redact/index.ts";
import type { App } from "../../fork/app.ts";
import { formatFact } from "../../fork/finish/report.ts";
import { KINDS } from "../../fork/kinds.ts";
import { readSpend } from "../../fork/run/spend.ts";
import { viewsOf } from "../../fork/store/family.ts";
import { describeFork, type ForkView, formatUsage, sumUsage } from "../../fork/view.ts";
import { Refusal } from "../../util/errors.ts";
import { formatUsd, oneLine, plural } from "../../util/text.ts";
import { type Survey, surveyWorkspace } from "../find.ts";
import { countAttempts, describeApplies } from "../format.ts";

const LISTED = 100;

/** The side chats of a chat are the user's own business, not its model's. */
export type Audience = "model" | "user";

async function forksFor(app: App, sessionID: string, audience: Audience): Promise<ForkView[]> {
  return (await viewsOf(app, sessionID)).filter(({ kind }) => KINDS[kind].parentSees || audience === "user");
}

function describeRace(race: Survey["races"][number]): string {
  const state = race.running ? "running" : `${describeApplies(race) || "nothing"} applied`;
  return [race.id, !race.own && "another chat's", state, countAttempts(race), oneLine(race.task, 80)]
    .filter(Boolean)
    .join(" · ");
}

/** An attempt goes beneath its race. */
export async function listAll(app: App, sessionID: string, audience: Audience): Promise<string> {
  const [all, { races, damaged, expired = [] }] = await Promise.all([
    forksFor(app, sessionID, audience),
    surveyWorkspace(app, sessionID),
  ]);
  const forks = all.slice(-LISTED);
  const shown = races.slice(0, LISTED / 2);
  const attemptsOf = (id: string): ForkView[] => forks.filter(({ race }) => race?.id === id && race.attempt);
  const lines = [
    ...(all.length === 0 && !races.some(({ own }) => own) ? ["This chat has no forks."] : []),
    ...(all.length > LISTED ? [`(${plural(all.length - LISTED, "earlier fork")} not listed)`] : []),
    ...forks.filter(({ race }) => !race).map((fork) => formatFact(describeFork(fork))),
    ...shown.flatMap((race) => [
      formatFact(describeRace(race)),
      ...attemptsOf(race.id).map((fork) => `  ${formatFact(describeFork(fork))}`),
    ]),
    ...(races.length > shown.length ? [`(${plural(races.length - shown.length, "earlier race")} not listed)`] : []),
    ...damaged.map(({ id, reason }) => formatFact(`${id} · damaged, and can only be discarded · ${reason}`)),
    ...expired.slice(-LISTED / 2).map(formatFact),
  ];
  const text = lines.join("\n");
  // The forks of a chat that this one carries on from were described for another provider.
  return audience === "model" && all.some(({ source }) => source !== sessionID) ? redact(text) : text;
}

export async function listCosts(app: App, sessionID: string, audience: Audience, id?: string): Promise<string> {
  const forks = (await forksFor(app, sessionID, audience)).filter(
    (fork) => !id || fork.id === id || fork.race?.id === id,
  );
  if (id && forks.length === 0) throw new Refusal(`"${oneLine(id, 60)}" is not a fork or race of this chat.`);
  const spend = await readSpend(app);
  const { dailyBudgetUsd, weeklyBudgetUsd } = app.options;
  const of = (budget?: number): string => (budget ? ` of ${formatUsd(budget)}` : "");
  return [
    ...forks
      .slice(-LISTED)
      .map((fork) => formatFact(`${fork.id} · ${formatUsage(fork.usage)} · ${oneLine(fork.task, 80)}`)),
    `total: ${formatUsage(sumUsage(forks.map(({ usage }) => usage)))}`,
    `all chats' forks, last 24 hours: ${formatUsd(spend.daily)}${of(dailyBudgetUsd)}`,
    `all chats' forks, last 7 days: ${formatUsd(spend.weekly)}${of(weeklyBudgetUsd)}`,
  ].join("\n");
}
