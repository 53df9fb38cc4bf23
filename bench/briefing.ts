// Cuts real chats at the user's turns, and counts how much of what the real agent then took from earlier in the chat
// is in a fork's briefing. Run it as `bun bench/briefing.ts <folder of Claude Code transcripts>…`.
import path from "node:path";
import { buildBriefing } from "../src/context/briefing/index.ts";
import { nameFile } from "../src/context/briefing/items.ts";
import { spokenText } from "../src/context/render.ts";
import type { Message } from "../src/host/types.ts";
import { loadChats, type RealChat, stringsIn, textOf } from "./transcripts.ts";

const SHORTEST_CHAT = 48_000;
const TAIL = 24_000;
const CUTS_A_CHAT = 4;
/** At least six characters, in camelCase or snake_case: no word of prose. */
const IDENTIFIER = /\b(?=\w{6,})[A-Za-z_]\w*(?:[a-z][A-Z]|[A-Za-z\d]_[A-Za-z])\w*/g;
const KINDS = ["paths", "commands", "identifiers"] as const;

type Needs = Record<(typeof KINDS)[number], Set<string>>;

export interface Cut {
  root: string;
  /** Newest first. */
  history: Message[];
  task: string;
  tail: string;
  needs: Needs;
}

const callsIn = (messages: Message[]) => messages.flatMap(({ parts }) => parts.filter((part) => part.type === "tool"));
const startsTurn = (message: Message) => message.role === "user" && spokenText(message) !== "";

/** What the calls of `turn` used that was in the chat before it, and not in the task or the turn's own tool output. */
function findNeeds(before: Message[], earlier: string, task: string, turn: Message[], root: string): Needs {
  const needs: Needs = { paths: new Set(), commands: new Set(), identifiers: new Set() };
  const opened = new Set(callsIn(before).flatMap(({ read, changed }) => [...read, ...changed]));
  const ran = new Set(callsIn(before).flatMap(({ permission, subject }) => (permission === "bash" ? [subject] : [])));
  const [known, seenAnew] = [new Set(earlier.match(IDENTIFIER)), new Set(task.match(IDENTIFIER))];
  for (const { read, changed, permission, subject = "", input, output } of callsIn(turn)) {
    for (const file of [...read, ...changed]) if (opened.has(file)) needs.paths.add(nameFile(file, root));
    if (permission === "bash" && ran.has(subject) && !/^git\b/.test(subject)) needs.commands.add(subject);
    for (const name of stringsIn(input).join("\n").replaceAll(root, "").match(IDENTIFIER) ?? [])
      if (known.has(name) && !seenAnew.has(name)) needs.identifiers.add(name);
    for (const name of output.match(IDENTIFIER) ?? []) seenAnew.add(name);
  }
  return needs;
}

/** Evenly spread over the turns that have a long chat before them, and call a tool. */
export function cutChat({ messages, root }: RealChat): Cut[] {
  const texts = messages.map(({ parts }) => parts.map(textOf).join("\n"));
  const starts = messages.flatMap((message, at) => (startsTurn(message) ? [at] : []));
  const turns = starts
    .map((at, index) => ({ at, turn: messages.slice(at, starts[index + 1]) }))
    .filter(
      ({ at, turn }) =>
        texts.slice(0, at).reduce((sum, { length }) => sum + length, 0) > SHORTEST_CHAT && callsIn(turn).length > 0,
    );
  const step = Math.max(1, turns.length / CUTS_A_CHAT);
  return turns
    .filter((_, index) => Math.floor(index / step) !== Math.floor((index - 1) / step))
    .map(({ at, turn }) => {
      const [before, earlier, task] = [
        messages.slice(0, at),
        texts.slice(0, at).join("\n"),
        spokenText(turn[0] as Message),
      ];
      const needs = findNeeds(before, earlier, task, turn, root);
      return { root, history: before.reverse(), task, tail: earlier.slice(-TAIL), needs };
    });
}

export async function measureBriefings(folder: string): Promise<string> {
  const counts = KINDS.map((kind) => ({ kind, all: 0, ours: 0, tail: 0 }));
  const sizes: number[] = [];
  for await (const chat of loadChats(folder)) {
    for (const { needs, tail, ...request } of cutChat(chat)) {
      const { common, matched } = await buildBriefing(request);
      sizes.push(common.length + matched.length);
      const told = [common, matched, request.task].join("\n");
      for (const count of counts) {
        const needed = [...needs[count.kind]];
        count.all += needed.length;
        count.ours += needed.filter((one) => told.includes(one)).length;
        count.tail += needed.filter((one) => tail.includes(one) || request.task.includes(one)).length;
      }
    }
  }
  if (sizes.length === 0)
    throw new Error(`No transcript under ${folder} has a turn after ${SHORTEST_CHAT} characters.`);
  const share = (found: number, all: number) => (all > 0 ? `${((100 * found) / all).toFixed(1)}%` : "none");
  return [
    `| ${path.basename(folder)}, ${sizes.length} cuts | Briefing | The last ${TAIL} characters |`,
    "| --- | --- | --- |",
    ...counts.map(({ kind, all, ours, tail }) => `| ${kind} (${all}) | ${share(ours, all)} | ${share(tail, all)} |`),
    `| median size | ${sizes.sort((a, b) => a - b)[sizes.length >> 1]} | ${TAIL} |`,
  ].join("\n");
}

if (import.meta.main) for (const folder of process.argv.slice(2)) console.log(`${await measureBriefings(folder)}\n`);
