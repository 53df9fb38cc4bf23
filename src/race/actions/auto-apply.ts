import type { App } from "../../fork/app.ts";
import { messageOf, Refusal } from "../../util/errors.ts";
import { oneLine } from "../../util/text.ts";
import { applyAttempt, type Repo } from "../../workspace/index.ts";
import { authorizeEdits } from "../authority.ts";
import { loadRace, pickSaved } from "../find.ts";
import { recordPick } from "../outcomes.ts";
import type { Race } from "../record.ts";
import { changeRace } from "../store.ts";
import { assertMayApply, previewApply } from "./apply.ts";
import type { Actor } from "./outcome.ts";

/** Once its call has returned, a race can ask nothing, and the chat may have changed its rules. */
async function actorAfterCall({ host }: App, { caller }: Actor): Promise<Actor> {
  const ask = (): Promise<void> =>
    Promise.reject(new Refusal("this chat asks before it edits, and the race ran in the background"));
  return { caller: await host.caller(caller.session.id), ask };
}

async function applyWinner(app: App, repo: Repo, race: Race, actor: Actor, by: string): Promise<string[]> {
  const attempt = pickSaved(race, race.decision?.recommended);
  assertMayApply(actor, race);
  const [doubt] = (await previewApply(repo, race, attempt)).warnings;
  if (doubt) throw new Refusal(doubt);
  const authorize = (paths: string[]): Promise<void> => authorizeEdits(app, repo, actor, paths);
  const { warnings } = await applyAttempt(repo, race.id, attempt.number, { stage: app.options.race.stage, authorize });
  await recordPick(app, race, attempt, by);
  return warnings.map((warning) => `warning: ${warning}`);
}

/** Under `auto` and `vote`, applies a winner that nothing casts doubt on. */
export async function applyUnasked(app: App, repo: Repo, race: Race, actor: Actor, background: boolean): Promise<Race> {
  const { select } = app.options.race;
  const { decision, id } = race;
  if ((select !== "auto" && select !== "vote") || !decision || decision.doubt) return race;
  try {
    const notes = await applyWinner(app, repo, race, background ? await actorAfterCall(app, actor) : actor, select);
    return notes.length > 0
      ? changeRace(repo, id, (record) => void record.notes.push(...notes))
      : loadRace(app, repo, id);
  } catch (error) {
    return changeRace(repo, id, (record) => {
      record.decision = { ...decision, doubt: oneLine(messageOf(error), 1000) };
    });
  }
}
