import type { PromptStart } from "../../host/extension.ts";
import type { Caller } from "../../host/types.ts";
import { Refusal } from "../../util/errors.ts";
import { oneLine } from "../../util/text.ts";
import type { App } from "../app.ts";
import { followAgent } from "../guard/confine.ts";
import type { Run } from "../run/run.ts";
import type { Ancestor } from "../store/lineage.ts";
import { readRecord, withTrueStatus } from "../store/record.ts";
import { confineAgain, tellOfMessage } from "./follow-up.ts";
import { launch, type Opening } from "./launch.ts";

export interface Guarded {
  run: Run;
  /** The user began it, by typing into the fork's session. */
  adopted: boolean;
}

async function reopenForUser(app: App, caller: Caller, { sessionID, agent, model }: PromptStart): Promise<Opening> {
  const session = await app.host.session(sessionID);
  const record = session && readRecord(session);
  if (!session || !record) throw new Refusal("This fork's record could not be read.", "unreadable");
  if (record.worktree) {
    throw new Refusal(
      "This attempt has ended, and its worktree may be another's now. Send it a follow-up from /forks.",
      "conflict",
    );
  }
  const fork = { session, record: { ...withTrueStatus(record), agent, model, background: false } };
  await confineAgain(app, caller, fork);
  return { fork };
}

/** Starts a run for a typed message. Undefined if another message got there first, and started one. */
async function startTypedRun(app: App, prompt: PromptStart, { kind, source }: Ancestor): Promise<Run | undefined> {
  const caller = await app.host.caller(source);
  let isOwn = true;
  const join = async ({ conversation }: Run): Promise<boolean> => {
    isOwn = conversation.isOver;
    return !isOwn;
  };
  const open = (): Promise<Opening> => reopenForUser(app, caller, prompt);
  const into = { sessionID: prompt.sessionID, join };
  const run = await launch(app, { kind, invocation: { caller }, task: "", into, open });
  return isOwn ? run : undefined;
}

async function waitForTurn({ host }: App, { watch, conversation }: Run): Promise<void> {
  if (watch.queued) host.notify({ level: "info", message: "This fork is queued. Your message goes out as it starts." });
  while (conversation.paused) await conversation.paused;
}

/**
 * A user can type into a fork's session. That turn is watched, limited and recorded like any other.
 * It never waits for a run that is in a turn: the two messages may have been taken for each other.
 */
export async function adoptTurn(app: App, prompt: PromptStart, fork: Ancestor): Promise<Guarded> {
  const running = app.registry.runs.get(fork.id);
  const adopted = !running || running.conversation.isOver;
  const run = adopted ? await startTypedRun(app, prompt, fork) : running;
  if (!run) return adoptTurn(app, prompt, fork);
  const { watch, conversation } = run;
  await waitForTurn(app, run);
  if (watch.halted) throw new Refusal(`This message was not sent: ${watch.halted.cause}.`, "conflict");
  if (!adopted && !conversation.join(prompt.model)) return adoptTurn(app, prompt, fork);
  if (!adopted) await followAgent(app, watch.fork, prompt.agent);
  const text = prompt.text ?? "";
  if (!adopted) watch.note(`steered: ${oneLine(text, 500)}`);
  watch.seen.userWords.push({ kind: "message", text });
  tellOfMessage(app, fork.source, watch.fork, text);
  return { run, adopted };
}
