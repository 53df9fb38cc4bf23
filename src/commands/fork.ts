import commandText from "../../prompts/commands.md" with { type: "text" };
import { type Dispatched, dispatchFork, type ForkWish, readModels } from "../fork/actions/dispatch.ts";
import type { App } from "../fork/app.ts";
import { tellParent } from "../fork/finish/deliver.ts";
import { loadRaces } from "../fork/races.ts";
import { assertMayFork, assertModelExists } from "../fork/start/admit.ts";
import { findAgent } from "../fork/start/rules.ts";
import type { Fork } from "../fork/store/record.ts";
import { formatDispatched } from "../format/model/fork.ts";
import { formatNotes } from "../format/model/notes.ts";
import type { CommandInput, CommandTurn } from "../host/extension.ts";
import { MAX_PARTS, RACES_OFF } from "../options.ts";
import { Refusal } from "../util/errors.ts";
import { loadPhrases } from "../util/prompts.ts";
import { oneLine } from "../util/text.ts";
import { type FlagSpec, type ParsedCommand, parseOrExplain } from "./flags.ts";
import { flagsSchema, MAX_PROMPT_LENGTH, type TypedFlags } from "./typed-flags.ts";

const say = loadPhrases(commandText);
const USAGE = `/fork [--full | --fresh] [--bg] [--isolate | --split] [--agent name] [--model provider/model[,…]] <task>
--full: it sees this whole chat. --fresh: it sees none of it. Otherwise it gets a briefing.
--bg: it works in the background.
--isolate: it works in a private worktree. --split: several do, on a part each.
--agent: it runs as that agent.
--model: it runs on that model. Several models each give a read-only opinion.`;

/** With `/race`. */
export const SHARED_FLAGS: FlagSpec = {
  full: { names: ["--full"] },
  fresh: { names: ["--fresh"] },
  background: { names: ["--bg", "--background"] },
};

const FLAGS: FlagSpec = {
  ...SHARED_FLAGS,
  isolate: { names: ["--isolate"] },
  split: { names: ["--split"] },
  agent: { names: ["--agent"], takesValue: true },
  model: { names: ["--model", "-m"], takesValue: true, looksLike: /^\S+\/\S+$/ },
};

export async function parseTask(app: App, input: CommandInput, usage: string, spec: FlagSpec): Promise<ParsedCommand> {
  const parsed = parseOrExplain(usage, input.text, spec);
  if (!parsed.rest) throw new Refusal(`Usage: ${usage}`, "invalid");
  if (app.blocked) throw new Refusal(app.blocked, "invalid");
  await assertMayFork(app, input.sessionID);
  return parsed;
}

export function readContext({ full, fresh }: ParsedCommand["flags"]): Pick<TypedFlags, "context"> {
  if (full && fresh) throw new Refusal("Give --full or --fresh, not both.", "invalid");
  return full || fresh ? { context: full ? "full" : "fresh" } : {};
}

/** The forks that are now in the background, and what the user is warned of. Undefined if nothing began. */
function listRunning({ registry }: App, dispatched: Dispatched): { forks: Fork[]; notes: string[] } | undefined {
  if (dispatched.type === "race") {
    const run = registry.runs.get(dispatched.running?.id ?? "");
    // An isolated fork whose worktree could not be made has ended already.
    return dispatched.running && { forks: run ? [run.watch.fork] : [], notes: formatNotes(run?.notes ?? []) };
  }
  if (dispatched.type !== "opinions")
    return dispatched.type === "running"
      ? { forks: [dispatched.fork], notes: formatNotes(dispatched.notes) }
      : undefined;
  const running = dispatched.opinions.flatMap(({ outcome }) => (outcome.type === "running" ? outcome : []));
  const failures = dispatched.opinions.flatMap(({ model, outcome }) =>
    outcome.type === "not-started" ? `${model}: ${outcome.cause}` : [],
  );
  if (running.length === 0) throw new Refusal(failures.join("\n"), "failed");
  const notes = [...failures, ...new Set(running.flatMap(({ notes }) => formatNotes(notes)))];
  return { forks: running.map(({ fork }) => fork), notes };
}

/** From the typed words, with no turn of the chat's model. */
async function startAtOnce(app: App, sessionID: string, wish: ForkWish): Promise<undefined> {
  const { prompt } = wish;
  const advice = "Put long text in a file, and name it with @.";
  if (prompt.length > MAX_PROMPT_LENGTH)
    throw new Refusal(`The task is over ${MAX_PROMPT_LENGTH} characters. ${advice}`, "over-limit");
  const dispatched = await dispatchFork(app, { caller: await app.host.caller(sessionID), typed: true }, wish);
  const [result, running] = [formatDispatched(dispatched).content, listRunning(app, dispatched)];
  if (!running) throw new Refusal(result, "failed");
  tellParent(app, sessionID, say("started-by-hand", { task: oneLine(prompt, 2000), result }), running.forks);
  const message = [oneLine(prompt, 80), ...running.notes].join("\n");
  app.host.notify({ title: "Fork started", level: running.notes.length > 0 ? "warning" : "info", message });
}

export async function forkCommand(app: App, input: CommandInput): Promise<CommandTurn | undefined> {
  const { flags, rest } = await parseTask(app, input, USAGE, FLAGS);
  const values = flagsSchema.parse({ ...flags, ...readContext(flags), title: oneLine(rest) });
  const { background, isolate, split, model, agent, context } = values;
  if (model && !(await readModels(app, values))) await assertModelExists(app, model);
  if (agent) findAgent(app, await app.host.agents(), agent);
  if (split && !app.options.race.enabled) throw new Refusal(RACES_OFF, "unsupported");
  // A fork that sees everything needs no prompt written for it, and a busy chat cannot write one. Only a model can cut a split.
  if (background && (context === "full" || input.busy) && !split && !app.host.oneShot)
    return startAtOnce(app, input.sessionID, { ...values, prompt: rest, attachments: input.attachments });
  if (isolate || split) await (await loadRaces(app)).prepare(app, input.sessionID, split ? MAX_PARTS : 1);
  const instruction = split ? say("split", { most: MAX_PARTS }) : say(context === "fresh" ? "fresh" : "fork");
  return { text: `/fork ${input.text.trim()}`, flags: { command: "fork", values, instruction } };
}
