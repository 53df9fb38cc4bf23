import type { App } from "../../fork/app.ts";
import { openCommandPane } from "../../panes/index.ts";
import { messageOf } from "../../util/errors.ts";
import { openCheckout } from "../../workspace/pool/checkout.ts";
import { authorizeCommands } from "../authority.ts";
import { rangeOf } from "../change.ts";
import { openEnvironment, prepareCheckoutShell } from "../environment/index.ts";
import { type Located, pickSaved, titleAttempt } from "../find.ts";
import { runSetup } from "../folder.ts";
import { nameAttempt } from "../record.ts";
import { type Actor, reportAction } from "./outcome.ts";

/** Asks the terminal half to open a shell, where it is the one that opens panes. */
export interface ShellEvent {
  type: "shell";
  source: string;
  directory: string;
  argv: string[];
  env: Record<string, string | null>;
  title: string;
}

type Place = { root: string; directory: string; attempt: number };

/** For the files that the setup makes. What it starts is ended again: nothing would end it later. */
async function setUpOnce(app: App, actor: Actor, { repo }: Located, place: Place): Promise<string[]> {
  if (!app.options.race.setupCommand) return [];
  const { setup = "", teardown: teardownCommand, sandbox } = (await authorizeCommands(app, repo, actor, {})).commands;
  const environment = await openEnvironment({ ...place, repo, sandbox, teardownCommand });
  const failure = await runSetup(app, environment, setup, {}).catch(messageOf);
  return [...(failure ? [failure] : []), ...(await environment.close())];
}

async function openShell({ host, options }: App, shell: ShellEvent): Promise<string[]> {
  if (host.oneShot) return [];
  if (!host.terminal) {
    host.ui.emit(shell);
    return [];
  }
  const { argv, env: variables, directory, title } = shell;
  const pane = await openCommandPane({ mode: options.panes, env: process.env, argv, variables, directory, title });
  return pane.status === "failed" ? [`no pane opened: ${pane.cause}`] : [];
}

/** A folder with an attempt's files, which is the user's from now on. */
export async function checkOutAttempt(app: App, actor: Actor, located: Located): Promise<string> {
  const { repo, race } = located;
  const { number: attempt } = pickSaved(race, located.attempt);
  const { to: commit } = await rangeOf(repo, race, attempt);
  const { root, directory, reused, warnings } = await openCheckout(repo, {
    raceId: race.id,
    attempt,
    commit,
    withheld: race.withheld,
  });
  const place = { root, directory, attempt };
  const notSetUp = (error: unknown): string[] => [`race.setupCommand was not run: ${messageOf(error)}`];
  if (!reused) warnings.push(...(await setUpOnce(app, actor, located, place).catch(notSetUp)));
  const { argv, env, activate } = await prepareCheckoutShell({ ...place, repo });
  const title = `${nameAttempt(race, attempt)} of ${race.id}`;
  warnings.push(
    ...(await openShell(app, { type: "shell", source: actor.caller.session.id, directory, argv, env, title })),
  );
  return reportAction(app, actor, race.id, [
    `${titleAttempt(race, attempt)} of ${race.id} is checked out${reused ? ", as it was left" : ""}. Edits made there are kept, and are no part of the attempt.`,
    `folder: ${directory}`,
    `For its variables and ports, source ${activate}`,
    ...warnings.map((warning) => `warning: ${warning}`),
  ]);
}
