import foldText from "../../prompts/fold.md" with { type: "text" };
import type { App } from "../fork/app.ts";
import { launch, type Opening } from "../fork/start/launch.ts";
import { spawnFork } from "../fork/start/spawn.ts";
import type { Caller, LiveContext, Message } from "../host/types.ts";
import { Refusal } from "../util/errors.ts";
import { loadPhrases } from "../util/prompts.ts";
import { oneLine, plural } from "../util/text.ts";
import { isAnswer } from "./turns.ts";

const say = loadPhrases(foldText);

export interface Wish {
  turns: number;
  /** How the first of them begins. */
  first: string;
  keep: string;
}

/**
 * In a nearly full window the host compacts the fork and has it go on. What it says after that is not from the turns
 * themselves, so only an answer from before counts.
 */
async function findSummary(history: AsyncIterable<Message>, lastWords: string): Promise<string> {
  const messages = (await Array.fromAsync(history)).reverse();
  const compaction = messages.findIndex(({ summary }) => summary);
  if (compaction < 0) return lastWords;
  const parts = messages.slice(0, compaction).findLast(isAnswer)?.parts ?? [];
  if (parts.length > 0 && parts.every((part) => part.type === "text")) return parts.map(({ text }) => text).join("\n");
  throw new Refusal(
    "Nothing was folded: the chat left no room in the model's window to write a summary.",
    "over-limit",
  );
}

/** The fork has the chat's agent, model and tools, so the provider reads the chat from its cache. */
export async function summarise(app: App, caller: Caller, context: LiveContext, wish: Wish): Promise<string> {
  const { agent, model } = caller;
  const task = `Fold ${plural(wish.turns, "turn")}`;
  const hidden = [
    say("summarise", {
      turns: wish.turns === 1 ? "the latest turn" : `the latest ${wish.turns} turns`,
      first: wish.first,
    }),
  ];
  const text = wish.keep ? say("summarise-keeping", { keep: wish.keep }) : say("summarise-plain");
  const inherit = { from: caller, context };
  const open = async (): Promise<Opening> => ({
    fork: await spawnFork(app, caller, {
      kind: "fold",
      task,
      agent,
      model,
      context: "full",
      ceiling: caller.rules,
      inherit,
    }),
    turn: { agent, model, hidden, text },
  });
  const run = await launch(app, { kind: "fold", invocation: { caller }, task, open });
  const { id, status, cause = "", text: lastWords } = await run.finished;
  if (status !== "done" && status !== "blocked") {
    const ending = status === "failed" ? "failed" : `ended as ${status.replace("_", " ")}`;
    throw new Refusal(`Nothing was folded: the summary ${ending}: ${oneLine(cause, 400)}`, "failed");
  }
  const summary = (await findSummary(app.host.transcript(id), lastWords)).trim();
  if (!summary) throw new Refusal("Nothing was folded: the summary was empty.", "failed");
  return summary;
}
