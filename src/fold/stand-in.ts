// What the model gets in place of folded turns: a fork's summary, the user's own words, and what can still be acted on.
import path from "node:path";
import foldText from "../../prompts/fold.md" with { type: "text" };
import { nameFile } from "../context/briefing/items.ts";
import type { App } from "../fork/app.ts";
import { KINDS } from "../fork/kinds.ts";
import { loadRaces } from "../fork/races.ts";
import { launch, type Opening, spawnFork } from "../fork/start/launch.ts";
import { forksOf } from "../fork/store/family.ts";
import { type Fork, readRecord } from "../fork/store/record.ts";
import type { Fold } from "../host/folds.ts";
import type { Caller, LiveContext, Message, Part, SessionInfo } from "../host/types.ts";
import { Refusal, type RefusalCode } from "../util/errors.ts";
import { loadPhrases } from "../util/prompts.ts";
import { escapeTags } from "../util/tags.ts";
import { listSome, oneLine, plural } from "../util/text.ts";
import { isAnswer } from "./turns.ts";

const say = loadPhrases(foldText);
const LISTED_FILES = 200;
/** How the host tells the model of a change of mode, such as to plan. */
const REMINDER = "<system-reminder>";

export function notFolded(why: string, code: RefusalCode = "conflict"): Refusal {
  return new Refusal(`Nothing was folded: ${why}`, code);
}

interface SummaryRequest {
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
  throw notFolded("the chat left no room in the model's window to write a summary.", "over-limit");
}

/** The fork has the chat's agent, model and tools, so the provider reads the chat from its cache. */
export async function summarise(
  app: App,
  caller: Caller,
  context: LiveContext,
  request: SummaryRequest,
): Promise<string> {
  const { agent, model } = caller;
  const task = `Fold ${plural(request.turns, "turn")}`;
  const turns = request.turns === 1 ? "the latest turn" : `the latest ${request.turns} turns`;
  const hidden = [say("summarise", { turns, first: request.first })];
  const text = request.keep ? say("summarise-keeping", { keep: request.keep }) : say("summarise-plain");
  const inherit = { from: caller, context };
  const plan = { kind: "fold", task, agent, model, context: "full", ceiling: caller.rules, inherit } as const;
  const turn = { agent, model, hidden, text };
  const open = async (): Promise<Opening> => ({ fork: await spawnFork(app, caller, plan), turn });
  const run = await launch(app, { kind: "fold", invocation: { caller }, task, open });
  const { id, status, cause = "", text: lastWords } = await run.finished;
  if (status !== "done" && status !== "blocked") {
    const ending = status === "failed" ? "failed" : `ended as ${status.replace("_", " ")}`;
    throw notFolded(`the summary ${ending}: ${oneLine(cause, 400)}`, "failed");
  }
  const summary = (await findSummary(app.host.transcript(id), lastWords)).trim();
  if (!summary) throw notFolded("the summary was empty.", "failed");
  return summary;
}

/** What the user said or decided, and instructions that hold beyond their turn and would not be sent again. */
function keepWords(part: Part, { role }: Message, briefing?: string | null): Fold["words"] {
  const added = (text: string): Fold["words"][number] => ({ text, synthetic: true });
  if (part.type === "tool") {
    const { name, subject = "", refusal: reason, answers = [] } = part;
    const refused = reason ? [say("refused", { call: oneLine(`${name} ${subject}`), reason })] : [];
    return [...answers.map((answer) => say("answered", { ...answer })), ...refused].map(added);
  }
  if (role !== "user") return [];
  if (part.type === "file") return [added(say("attached", { name: oneLine(part.filename ?? part.mime) }))];
  const { text, synthetic, instructions } = part;
  // A host may join the briefing to other text that went out with it.
  const lasts = !synthetic || instructions || (briefing && text.includes(briefing)) || text.startsWith(REMINDER);
  return lasts && text.trim() ? [{ text, synthetic }] : [];
}

function listChanged({ host }: App, messages: Message[], forks: Fork[]): string[] {
  const since = messages[0]?.time ?? 0;
  const named = messages.flatMap(({ parts }) => parts.flatMap((part) => (part.type === "tool" ? part.changed : [])));
  const records = forks.map(({ record }) => record);
  const recent = records.filter(({ endedAt = 0, deliveredAt = 0 }) => Math.max(endedAt, deliveredAt) >= since);
  const files = new Set([
    ...named.map((file) => path.resolve(host.directory, file)),
    ...[...messages, ...recent].flatMap(({ changed }) => changed ?? []).map((file) => path.resolve(host.root, file)),
  ]);
  return [...files].map((file) => oneLine(nameFile(file, host.root), 500));
}

/** The races and the sessions, the host's own subagents included, that the messages name and that are still there. */
async function listIds(app: App, chatID: string, named: (id: string) => boolean, forks: Fork[]): Promise<string[]> {
  const raceIds = [...new Set(forks.flatMap(({ record }) => record.race?.id ?? []))].filter(named);
  const races: string[] = [];
  for (const id of raceIds) if (await (await loadRaces(app)).exists(app, chatID, id)) races.push(id);
  const subagents = (await app.host.children(chatID)).filter((child) => named(child.id) && !readRecord(child));
  const usable = forks.filter(
    ({ record: { kind, race } }) => KINDS[kind].followUps && (!race || races.includes(race.id)),
  );
  return [
    ...races.map((id) => `race_id: ${id}`),
    ...usable.flatMap(({ session: { id }, record: { task } }) => (named(id) ? [say("fork", { id, task })] : [])),
    ...subagents.map(({ id, title }) => say("subagent", { id, task: oneLine(title) })),
  ];
}

export async function buildStandIn(
  app: App,
  chat: SessionInfo,
  messages: Message[],
  { summary, turns }: Pick<Fold, "summary" | "turns">,
): Promise<Pick<Fold, "words" | "reply">> {
  const briefing = readRecord(chat)?.briefing;
  const words = messages.flatMap((message) => message.parts.flatMap((part) => keepWords(part, message, briefing)));
  const texts = messages.flatMap(({ parts }) =>
    parts.map((part) => ("output" in part ? part.output : "text" in part ? part.text : "")),
  );
  const named = (id: string): boolean => texts.some((text) => text.includes(id));
  const forks = await forksOf(app, chat.id);
  const namedForks = forks.filter(({ session }) => named(session.id));
  // Without the host's snapshots, as outside git, a command's changes leave no trace.
  const changed = listSome(listChanged(app, messages, namedForks), LISTED_FILES) || say("no-files");
  const facts = escapeTags([`files changed: ${changed}`, ...(await listIds(app, chat.id, named, forks))].join("\n"));
  return {
    words: words.length > 0 ? words : [{ text: say("no-words"), synthetic: true }],
    reply: say("reply", { turns: plural(turns, "turn"), summary: escapeTags(summary), facts }),
  };
}
