import commandText from "../../prompts/commands.md" with { type: "text" };
import { dispatchFork, type ForkWish } from "../fork/actions/dispatch.ts";
import type { App } from "../fork/app.ts";
import { tellParent } from "../fork/finish/deliver.ts";
import { loadRaces } from "../fork/races.ts";
import { assertModelExists, type Invocation } from "../fork/start/admit.ts";
import { askForOpinions, readModels } from "../fork/start/opinions.ts";
import { findAgent } from "../fork/start/rules.ts";
import type { Fork } from "../fork/store/record.ts";
import { formatDispatched } from "../format/model/fork.ts";
import { formatOpinions } from "../format/model/opinions.ts";
import type { CommandInput, CommandTurn } from "../host/extension.ts";
import { MAX_PARTS, RACES_OFF } from "../options.ts";
import { Refusal } from "../util/errors.ts";
import { loadPhrases } from "../util/prompts.ts";
import { oneLine } from "../util/text.ts";
import type { FlagSpec } from "./flags.ts";
import { parseTask, readContext, SHARED_FLAGS } from "./task.ts";
import { MAX_PROMPT_LENGTH, type TypedFlags } from "./typed-flags.ts";

const say = loadPhrases(commandText);
const USAGE = `/fork [--full | --fresh] [--bg] [--isolate | --split] [--agent name] [--model provider/model[,…]] <task>
--full: it sees this whole chat. --fresh: it sees none of it. Otherwise it gets a briefing.
--bg: it works in the background.
--isolate: it works in a private worktree. --split: several do, on a part each.
--agent: it runs as that agent.
--model: it runs on that model. Several models each give a read-only opinion.`;

const FLAGS: FlagSpec = {
  ...SHARED_FLAGS,
  isolate: { names: ["--isolate"] },
  split: { names: ["--split"] },
  agent: { names: ["--agent"], takesValue: true },
  model: { names: ["--model", "-m"], takesValue: true, looksLike: /^\S+\/\S+$/ },
};

interface Started {
  /** What the chat's model is told. */
  content: string;
  forks: Fork[];
  /** What the user is warned of. */
  notes: string[];
}

async function startOne(app: App, invocation: Invocation, wish: ForkWish): Promise<Started> {
  const outcome = await dispatchFork(app, invocation, wish);
  const { content } = formatDispatched(outcome);
  if (outcome.type === "running") return { content, forks: [outcome.fork], notes: outcome.notes };
  // An isolated fork whose worktree could not be made has ended already.
  if (outcome.type === "ended" || !outcome.running) throw new Refusal(content, "failed");
  const run = app.registry.runs.get(outcome.running.id ?? "");
  return { content, forks: run ? [run.watch.fork] : [], notes: run?.notes ?? [] };
}

async function startSeveral(app: App, invocation: Invocation, wish: ForkWish, models: string[]): Promise<Started> {
  const opinions = await askForOpinions(app, invocation, wish, models);
  const running = opinions.flatMap(({ outcome }) => (outcome.type === "running" ? [outcome] : []));
  const failures = opinions.flatMap(({ model, outcome }) =>
    outcome.type === "not-started" ? [`${model}: ${outcome.cause}`] : [],
  );
  if (running.length === 0) throw new Refusal(failures.join("\n"), "failed");
  const notes = [...failures, ...new Set(running.flatMap((outcome) => outcome.notes))];
  return { content: formatOpinions(opinions).content, forks: running.map(({ fork }) => fork), notes };
}

/** From the typed words, with no turn of the chat's model. */
async function startAtOnce(app: App, sessionID: string, wish: ForkWish, models: string[]): Promise<void> {
  const { prompt } = wish;
  if (prompt.length > MAX_PROMPT_LENGTH) {
    const advice = "Put long text in a file, and name it with @.";
    throw new Refusal(`The task is over ${MAX_PROMPT_LENGTH} characters. ${advice}`, "over-limit");
  }
  const invocation = { caller: await app.host.caller(sessionID), typed: true };
  const { content, forks, notes } = await (models.length > 1 ? startSeveral : startOne)(app, invocation, wish, models);
  tellParent(app, sessionID, say("started-by-hand", { task: oneLine(prompt, 2000), result: content }), forks);
  const message = [oneLine(prompt, 80), ...notes].join("\n");
  app.host.notify({ title: "Fork started", level: notes.length > 0 ? "warning" : "info", message });
}

export async function forkCommand(app: App, input: CommandInput): Promise<CommandTurn | undefined> {
  const { flags, rest } = await parseTask(app, input, USAGE, FLAGS);
  const { background, isolate, split, model, agent } = flags;
  const values: TypedFlags = {
    title: oneLine(rest),
    ...readContext(flags),
    ...(background && { background: true }),
    ...(isolate && { isolate: true }),
    ...(split && { split: true }),
    ...(typeof model === "string" && { model }),
    ...(typeof agent === "string" && { agent }),
  };
  const models = await readModels(app, values);
  await Promise.all([
    ...models.map((name) => assertModelExists(app, name)),
    values.agent && findAgent(app, values.agent),
  ]);
  if (split && !app.options.race.enabled) throw new Refusal(RACES_OFF, "unsupported");
  // A fork that sees everything needs no prompt written for it, and a busy chat cannot write one. Only a model can cut a split.
  if (background && (values.context === "full" || input.busy) && !split && !app.host.oneShot) {
    await startAtOnce(app, input.sessionID, { ...values, prompt: rest, attachments: input.attachments }, models);
    return undefined;
  }
  if (isolate || split) await (await loadRaces(app)).prepare?.(app, input.sessionID, split ? MAX_PARTS : 1);
  const instruction = split ? say("split", { most: MAX_PARTS }) : say(values.context === "fresh" ? "fresh" : "fork");
  return { text: `/fork ${input.text.trim()}`, flags: { command: "fork", values, instruction } };
}
