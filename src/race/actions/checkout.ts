import type { App } from "../../fork/app.ts";
import { openCommandPane } from "../../panes/command-pane.ts";
import { messageOf } from "../../util/errors.ts";
import { openCheckout } from "../../workspace/pool/checkout.ts";
import { toWarning } from "../../workspace/warnings.ts";
import type { Actor } from "../actor.ts";
import { rangeOf } from "../change.ts";
import { type CheckoutFolder, prepareCheckoutShell } from "../environment/checkout.ts";
import { openEnvironment } from "../environment/open.ts";
import { assertRacesRunHere } from "../environment/sandbox.ts";
import { type Located, pickSaved } from "../find.ts";
import type { Note } from "../notes.ts";
import { authorizeCommands } from "../permissions.ts";
import { nameWork, numberOf } from "../record.ts";
import { runSetup } from "../worktree.ts";
import type { CheckoutOutcome } from "./outcome.ts";

/** Asks the terminal half to open a shell, where it is the one that opens panes. */
export interface ShellEvent {
  type: "shell";
  raceId: string;
  source: string;
  directory: string;
  argv: string[];
  env: Record<string, string | null>;
  title: string;
}

/** For the files that the setup makes. What it starts is ended again: nothing would end it later. */
async function setUpOnce(app: App, actor: Actor, checkout: CheckoutFolder): Promise<Note[]> {
  if (!app.options.race.setupCommand) return [];
  const { commands } = await authorizeCommands(app, checkout.repo, actor, {});
  const environment = await openEnvironment({ ...checkout, ...commands });
  const failure = await runSetup(app, environment, commands.setup ?? "", { text: actor.text }).catch(toWarning);
  return [...(failure ? [failure] : []), ...(await environment.close())];
}

async function openShell({ host, options }: App, shell: ShellEvent): Promise<Note[]> {
  if (host.oneShot) return [];
  if (!host.terminal) {
    host.ui.emit(shell);
    return [];
  }
  const { argv, env: variables, directory, title } = shell;
  const pane = await openCommandPane({ mode: options.panes, env: process.env, argv, variables, directory, title });
  return pane.status === "failed" ? [{ code: "pane-failed", message: pane.cause }] : [];
}

/** A folder with an attempt's files, which is the user's from now on. */
export async function checkOutAttempt(app: App, actor: Actor, located: Located): Promise<CheckoutOutcome> {
  assertRacesRunHere();
  const { repo, race } = located;
  const { number: work } = pickSaved(race, located.attempt);
  const { to: commit } = await rangeOf(repo, race, work);
  const attempt = numberOf(work);
  const request = { raceId: race.id, attempt, commit, withheld: race.withheld };
  const { root, directory, reused, ...opened } = await openCheckout(repo, request);
  const warnings: Note[] = opened.warnings;
  const checkout = { repo, root, directory, attempt };
  const notSetUp = (error: unknown): Note[] => [{ code: "setup-refused", message: messageOf(error) }];
  if (!reused) warnings.push(...(await setUpOnce(app, actor, checkout).catch(notSetUp)));
  const { argv, env, activate } = prepareCheckoutShell(checkout);
  const [source, title] = [actor.caller.session.id, `${nameWork(race, work)} of ${race.id}`];
  warnings.push(...(await openShell(app, { type: "shell", raceId: race.id, source, directory, argv, env, title })));
  return { action: "checkout", race, work, directory, reused, activate, warnings };
}
