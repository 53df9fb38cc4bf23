import commandText from "../../prompts/commands.md" with { type: "text" };
import { assertMayFork, assertModelExists } from "../fork/admit.ts";
import type { App } from "../fork/app.ts";
import type { CommandInput, CommandSpec, CommandTurn } from "../host/extension.ts";
import { decideCount, type RaceFlags } from "../tools/fork-race.ts";
import { messageOf, Refusal } from "../util/errors.ts";
import { loadPhrases } from "../util/prompts.ts";
import { oneLine } from "../util/text.ts";
import { type FlagSpec, parseOrExplain } from "./flags.ts";

const say = loadPhrases(commandText);

const USAGE = {
  fork: "/fork [--full] [--bg] [--isolate] [--model provider/model] <task>",
  race: '/race [-n 3] [--models a/x,b/y] [--test "command"] <task>',
};

async function parseTask(
  app: App,
  name: "fork" | "race",
  input: CommandInput,
  spec: FlagSpec,
): Promise<Record<string, string | true>> {
  const { flags, rest } = parseOrExplain(USAGE[name], input.text, spec);
  if (!rest) throw new Refusal(`Usage: ${USAGE[name]}`);
  if (app.blocked) throw new Refusal(app.blocked);
  await assertMayFork(app, input.sessionID);
  return flags;
}

async function assertInRepo({ host }: App): Promise<void> {
  await (await import("../workspace/repo.ts")).openRepo(host.directory);
}

async function forkCommand(app: App, input: CommandInput): Promise<CommandTurn> {
  const { full, background, isolate, model } = await parseTask(app, "fork", input, {
    full: { names: ["--full"] },
    background: { names: ["--bg", "--background"] },
    isolate: { names: ["--isolate"] },
    model: { names: ["--model", "-m"], takesValue: true },
  });
  if (typeof model === "string") await assertModelExists(app, model);
  if (isolate) await assertInRepo(app);
  const values = {
    ...(full && { context: "full" }),
    ...(background && { background }),
    ...(isolate && { isolate }),
    ...(model && { model }),
  };
  return { text: `/fork ${input.text.trim()}`, flags: { command: "fork", values, instruction: say("fork") } };
}

async function raceCommand(app: App, input: CommandInput): Promise<CommandTurn> {
  if (!app.options.race.enabled) throw new Refusal('Races are switched off: see the plugin\'s "race.enabled" option.');
  const flags = await parseTask(app, "race", input, {
    count: { names: ["-n", "--count"], takesValue: true },
    models: { names: ["--models", "--model"], takesValue: true },
    test: { names: ["--test"], takesValue: true },
  });
  const values: RaceFlags = {};
  if (typeof flags.count === "string") {
    if (!/^\d+$/.test(flags.count))
      throw new Refusal(`-n needs a number, not "${oneLine(flags.count, 40)}".\nUsage: ${USAGE.race}`);
    values.count = Number(flags.count);
  }
  if (typeof flags.models === "string") {
    if (flags.models.endsWith(","))
      throw new Refusal("Write --models with no spaces after the commas, or put the list in quotes.");
    values.models = flags.models.split(",").map((name) => name.trim());
  }
  if (typeof flags.test === "string") values.typedTestCommand = flags.test;
  const count = decideCount(app, values);
  await Promise.all([assertInRepo(app), ...(values.models ?? []).map((name) => assertModelExists(app, name))]);
  return {
    text: `/race ${input.text.trim()}`,
    flags: { command: "race", values, instruction: say("race", { count }) },
  };
}

type Handler = (app: App, input: CommandInput) => Promise<CommandTurn | undefined>;

/** These start no turn in the chat, and load on first use. */
const btw: Handler = async (app, input) => void (await (await import("./btw.ts")).btwCommand(app, input));
const handoff: Handler = async (app, input) => void (await (await import("./handoff.ts")).handoffCommand(app, input));
const forks: Handler = async (app, input) => void (await (await import("./forks.ts")).forksCommand(app, input));

const COMMANDS: [name: string, description: string, handler: Handler][] = [
  ["fork", "do a task in a fork, and get a summary back", forkCommand],
  ["race", "run several attempts at a task, and apply the best", raceCommand],
  ["btw", "ask a side question, leaving this chat alone", btw],
  ["side", "ask a side question (same as /btw)", btw],
  ["handoff", "carry on in a new chat, model or tool", handoff],
  ["forks", "list, stop, review and apply this chat's forks", forks],
];

export function createCommands(app: App): CommandSpec[] {
  return COMMANDS.map(([name, description, handler]) => ({
    name,
    description,
    execute: (input) =>
      handler(app, input).catch(async (error: unknown) => {
        const notice = { title: `/${name}`, level: "error", message: messageOf(error), durationMs: 15_000 } as const;
        // A side chat or a handoff leaves the chat as it was, even when it fails.
        if (name === "fork" || name === "race" || name === "forks") await app.host.reply(input.sessionID, notice);
        else app.host.notify(notice);
        return undefined;
      }),
  }));
}
