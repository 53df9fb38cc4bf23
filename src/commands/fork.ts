import commandText from "../../prompts/commands.md" with { type: "text" };
import resultText from "../../prompts/results.md" with { type: "text" };
import type { App } from "../fork/app.ts";
import { tellParent } from "../fork/finish/deliver.ts";
import { assertModelExists } from "../fork/start/admit.ts";
import type { CommandInput, CommandTurn } from "../host/extension.ts";
import { MAX_PARTS, RACES_OFF } from "../options.ts";
import { MAX_PROMPT_LENGTH } from "../tools/define.ts";
import type { TypedFlags } from "../tools/typed.ts";
import { Refusal } from "../util/errors.ts";
import { loadPhrases } from "../util/prompts.ts";
import { oneLine } from "../util/text.ts";
import { assertInRepo, parseTask, prepareFolders, SHARED_FLAGS } from "./task.ts";

const say = loadPhrases(commandText);
const USAGE = "/fork [--full] [--bg] [--isolate | --split] [--model provider/model] <task>";

/** From the typed words, with no turn of the chat's model. */
async function startAtOnce(
  app: App,
  { sessionID, attachments }: CommandInput,
  prompt: string,
  flags: TypedFlags,
): Promise<void> {
  const { host } = app;
  if (prompt.length > MAX_PROMPT_LENGTH)
    throw new Refusal(`The task is over ${MAX_PROMPT_LENGTH} characters. Put long text in a file, and name it with @.`);
  const [caller, { dispatchFork }] = await Promise.all([host.caller(sessionID), import("../race/dispatch.ts")]);
  const result = await dispatchFork(app, { caller, typed: true }, { ...flags, prompt, attachments });
  const [header = "", advice = ""] = result.split("\n\n");
  // An isolated fork whose folder could not be made has ended already.
  if (!header.includes("status: running")) throw new Refusal(result);
  const command = `/fork ${oneLine(prompt, 2000)}`;
  const started = app.registry.runs.get(/^task_id: (.*)$/m.exec(header)?.[1] ?? "")?.watch.fork;
  tellParent(app, sessionID, loadPhrases(resultText)("started-by-hand", { command, ids: `\n${header}` }), started);
  const notes = advice.split("\n").slice(1);
  host.notify({
    title: "Fork started",
    level: notes.length > 0 ? "warning" : "info",
    message: [oneLine(prompt, 80), ...notes].join("\n"),
  });
}

export async function forkCommand(app: App, input: CommandInput): Promise<CommandTurn | undefined> {
  const { flags, rest } = await parseTask(app, input, USAGE, {
    ...SHARED_FLAGS,
    isolate: { names: ["--isolate"] },
    split: { names: ["--split"] },
    model: { names: ["--model", "-m"], takesValue: true },
  });
  const { full, background, isolate, split, model } = flags;
  if (typeof model === "string") await assertModelExists(app, model);
  if (split && !app.options.race.enabled) throw new Refusal(RACES_OFF);
  if (isolate || split) await assertInRepo(app);
  const values: TypedFlags = {
    title: oneLine(rest),
    ...(full && { context: "full" }),
    ...(background && { background: true }),
    ...(isolate && { isolate: true }),
    ...(split && { split: true }),
    ...(typeof model === "string" && { model }),
  };
  // A fork that sees everything needs no briefing, and a busy chat cannot give one. Only the agent can cut a split.
  if (background && (full || input.busy) && !split && !app.host.oneShot)
    return void (await startAtOnce(app, input, rest, values));
  if (isolate || split) prepareFolders(app, input.sessionID, split ? MAX_PARTS : 1);
  const instruction = split ? say("split", { most: MAX_PARTS }) : say("fork");
  return { text: `/fork ${input.text.trim()}`, flags: { command: "fork", values, instruction } };
}
