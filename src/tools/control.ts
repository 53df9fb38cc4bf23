// The actions on a chat's own forks and races, shared by `fork_control`, `/forks` and the terminal half.
import resultText from "../../prompts/results.md" with { type: "text" };
import type { App } from "../fork/app.ts";
import { findOwnFork, stopFork, viewsOf } from "../fork/family.ts";
import { KINDS } from "../fork/kinds.ts";
import { formatFact } from "../fork/report.ts";
import { readSpend } from "../fork/spend.ts";
import { describeFork, type ForkView, formatUsage, sumUsage } from "../fork/view.ts";
import { applyPick, findAttempt, undoPick } from "../race/apply.ts";
import { type Authority, mayReadIn } from "../race/authority.ts";
import { countAttempts, formatRace } from "../race/format.ts";
import { releaseFolder } from "../race/instances.ts";
import { readRatings } from "../race/outcomes.ts";
import { joinPatches, readPatches } from "../race/patch.ts";
import { hasChanges, type Race } from "../race/record.ts";
import { loadRace, racesOf } from "../race/store.ts";
import { Refusal } from "../util/errors.ts";
import { loadPhrases } from "../util/prompts.ts";
import { escapeTags } from "../util/tags.ts";
import { formatUsd, oneLine, plural } from "../util/text.ts";
import { discardRace, type FileChange, openRepo, type Repo } from "../workspace/index.ts";

const say = loadPhrases(resultText);
const DIFF_BYTES = 32_000;
const DIFF_LINES = 1500;
const LISTED = 100;

export interface Target {
  /** A task_id or a race_id. */
  id?: string;
  attempt?: number;
  against?: number;
}

const isRaceID = (id: string): boolean => id.startsWith("race_");

export class Control {
  constructor(
    private readonly app: App,
    private readonly sessionID: string,
    /** The side chats of a chat are the user's own business, not its model's. */
    private readonly audience: "model" | "user",
  ) {}

  async forks(): Promise<ForkView[]> {
    const forks = await viewsOf(this.app, this.sessionID);
    return forks.filter(({ kind }) => KINDS[kind].parentSees || this.audience === "user");
  }

  /** Outside a git repository there are none. */
  async races(): Promise<Race[]> {
    const repo = await openRepo(this.app.host.directory).catch(() => undefined);
    return repo ? racesOf(this.app, repo, this.sessionID) : [];
  }

  /** With no id, the chat's only race. */
  async locate({ id, attempt }: Target): Promise<{ repo: Repo; race: Race; attempt?: number }> {
    const repo = await openRepo(this.app.host.directory);
    if (!id) {
      const [race, ...others] = await racesOf(this.app, repo, this.sessionID);
      if (race && others.length === 0) return { repo, race, attempt };
      throw new Refusal(
        race ? "This chat has several races. Give the race_id of one." : "This chat has no races or isolated forks.",
      );
    }
    const link = isRaceID(id) ? { id, attempt } : (await findOwnFork(this.app, this.sessionID, id)).record.race;
    if (!link)
      throw new Refusal(`${id} worked in the user's own tree, so it has no separate change to show, apply or drop.`);
    return { repo, race: await loadRace(this.app, repo, this.sessionID, link.id), attempt: attempt ?? link.attempt };
  }

  async list({ id }: Target): Promise<string> {
    if (id && isRaceID(id)) return this.review({ id });
    const [forks, races] = await Promise.all([this.forks(), this.races()]);
    const describeRace = (race: Race): string =>
      `${race.id} · ${race.running ? "running" : race.applied ? `attempt ${race.applied} applied` : "nothing applied"} · ${countAttempts(race)} · ${oneLine(race.task, 80)}`;
    const lines = [...forks.slice(-LISTED).map(describeFork), ...races.slice(0, LISTED / 2).map(describeRace)];
    if (forks.length > LISTED) lines.unshift(`(${plural(forks.length - LISTED, "earlier fork")} not listed)`);
    return lines.map(formatFact).join("\n") || "This chat has no forks.";
  }

  async review(target: Target): Promise<string> {
    return formatRace((await this.locate(target)).race);
  }

  async cost({ id }: Target): Promise<string> {
    const forks = (await this.forks()).filter((fork) => !id || fork.id === id || fork.race?.id === id);
    if (id && forks.length === 0) throw new Refusal(`"${oneLine(id, 60)}" is not a fork or race of this chat.`);
    const spend = await readSpend(this.app);
    const { dailyBudgetUsd, weeklyBudgetUsd } = this.app.options;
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

  async ratings(): Promise<string> {
    const lines = (await readRatings()).map(
      ({ model, rating, wins, losses }) => `${Math.round(rating)} ${oneLine(model)} (${wins} won, ${losses} lost)`,
    );
    return lines.join("\n") || "No ratings yet. They come from your picks in races run with --models.";
  }

  async stop({ id, attempt }: Target): Promise<string> {
    if (!id) throw new Refusal("Give the task_id or race_id to stop.");
    const cause = `it was stopped by ${this.audience === "user" ? "the user" : "its parent"}`;
    if (!isRaceID(id)) {
      const fork = await findOwnFork(this.app, this.sessionID, id);
      const { race } = fork.record;
      // An attempt may be past its turn, and in its tests.
      if (race?.attempt) this.app.registry.races.get(race.id)?.stop({ status: "stopped", cause }, race.attempt);
      const stopped = await stopFork(this.app, fork, cause);
      const { status } = (await findOwnFork(this.app, this.sessionID, id)).record;
      return `task_id: ${id}\nstatus: ${status}\n${stopped ? `cause: ${cause}` : "It was not running."}`;
    }
    const { race } = await this.locate({ id });
    const heat = this.app.registry.races.get(id);
    if (!heat)
      return race.running ? `${id} is running in another OpenCode process. Stop it there.` : `${id} is not running.`;
    if (attempt !== undefined && !race.attempts[attempt - 1]) throw new Refusal(`${id} has no attempt ${attempt}.`);
    heat.stop({ status: "stopped", cause }, attempt);
    if (attempt !== undefined) return `Attempt ${attempt} of ${id} is stopping. Its work so far is kept.`;
    await heat.ended;
    return `Stopped ${id}. Its work so far is kept.`;
  }

  /** The two commits that a diff runs between. */
  async range(target: Target): Promise<{ repo: Repo; from: string; to: string; title: string }> {
    const { repo, race, attempt } = await this.locate(target);
    const { number, commit: to } = findAttempt(race, attempt);
    const from = target.against === undefined ? race.base : findAttempt(race, target.against).commit;
    const other = target.against === undefined ? "the base" : `attempt ${target.against}`;
    return { repo, from, to, title: `attempt ${number} of ${race.id} against ${other}` };
  }

  async diff(target: Target, { rules }: Authority): Promise<string> {
    const { repo, from, to, title } = await this.range(target);
    const found = await readPatches(repo, [from, to], DIFF_BYTES, mayReadIn(this.app, repo, rules));
    const { files } = found;
    if (files.length === 0) return `${title}: no changes`;
    const summary = files.slice(0, LISTED).map(describeFile);
    if (files.length > LISTED) summary.push(`and ${files.length - LISTED} more`);
    return escapeTags(
      [`${title}: ${plural(files.length, "file")}`, ...summary, "", joinPatches(found, DIFF_BYTES, DIFF_LINES)].join(
        "\n",
      ),
    );
  }

  async apply(target: Target, authority: Authority): Promise<string> {
    const { repo, race, attempt } = await this.locate(target);
    return applyPick(this.app, repo, race, { attempt, by: "user" }, authority);
  }

  async undo(target: Target, authority: Authority): Promise<string> {
    const { repo, race } = await this.locate(target);
    return undoPick(this.app, repo, race, authority);
  }

  async discard(target: Target): Promise<string> {
    if (!target.id) throw new Refusal("Give the race_id to discard.");
    const { repo, race, attempt } = await this.locate(target);
    if (attempt !== undefined && race.attempts.length > 1) {
      throw new Refusal(`Discarding drops every attempt of ${race.id}, not one. To do that, give its race_id alone.`);
    }
    await discardRace(repo, race.id, (root) => releaseFolder(this.app, repo, root));
    const commits = race.attempts
      .filter(hasChanges)
      .map(({ number }) => `attempt ${number} ${race.commits[number]?.slice(0, 12)}`);
    return [
      say("discarded", { id: race.id }),
      ...(race.applied ? [say("discarded-applied")] : []),
      ...(commits.length > 0 ? [say("discarded-commits", { commits: commits.join(", ") })] : []),
    ].join(" ");
  }
}

function describeFile({ path, oldPath, status, added, removed, binary }: FileChange): string {
  return oneLine(
    `${status} ${oldPath ? `${oldPath} -> ` : ""}${path} (${binary ? "binary" : `+${added} -${removed}`})`,
    140,
  );
}
