// Reads back the results of forks and races from a chat, by the lines that are part of their contract.
import contextText from "../../prompts/context.md" with { type: "text" };
import type { Part, ToolCall } from "../host/types.ts";
import { loadPhrases } from "../util/prompts.ts";

const say = loadPhrases(contextText);

export interface Report {
  facts: string[];
  /** The fork's own words. For a race, those of the attempt that is listed first. */
  summary: string;
}

const ID_LINE = /^(?:task|race)_id: \S+$/m;
const ATTEMPT_LINE = /^(?:attempt|part) \d+\b/;
const OWN_FACT = /^(?:status|cause|files changed|failed commands|approach|changes|tests|measure): /;
const VERDICT = /^(?:recommended|applied|together|left out): /;
const TASK_LINE = /\bIts task: (.*)/;
const ONLY_LOOKS = new Set(["list", "diff", "cost", "ratings"]);

interface Draft {
  head: string[];
  attempts: string[];
  summary?: string[];
  /** A race's attempts have task ids of their own, until its verdict. */
  inRace: boolean;
}

/** One message may hold several results. */
function parseReports(text: string, givenTask?: string): Report[] {
  const drafts: Draft[] = [];
  let task = givenTask;
  let summary: string[] | undefined;
  for (const line of text.split("\n")) {
    const draft = drafts.at(-1);
    // A summary cannot hold our tags, so nothing in it can pass for a fact.
    if (line === "</fork_summary>") summary = undefined;
    else if (summary) summary.push(line);
    else if (line === "<fork_summary>") {
      summary = [];
      if (draft) draft.summary ??= summary;
    } else if (ID_LINE.test(line) && (line.startsWith("race") || !draft?.inRace)) {
      drafts.push({ head: task ? [line, `task: ${task}`] : [line], attempts: [], inRace: line.startsWith("race") });
      task = undefined;
    } else if (draft && VERDICT.test(line)) {
      draft.head.push(line);
      draft.inRace = false;
    } else if (draft?.inRace && ATTEMPT_LINE.test(line)) draft.attempts.push(line);
    else if (draft && OWN_FACT.test(line)) {
      if (draft.attempts.length === 0) draft.head.push(line);
      else draft.attempts.push(`${draft.attempts.pop()}; ${line}`);
    } else task = TASK_LINE.exec(line)?.[1] ?? task;
  }
  return drafts.map(({ head, attempts, summary = [] }) => ({
    facts: [...head, ...attempts],
    summary: summary.join("\n").trim(),
  }));
}

function argumentOf({ input }: ToolCall, name: string): string | undefined {
  const value: unknown = typeof input === "object" && input !== null ? Reflect.get(input, name) : undefined;
  return typeof value === "string" ? value : undefined;
}

/** In the result of one of our tools, the message that a background fork sent, or a note of what the user did by hand. */
export function findReports(part: Part): Report[] {
  if (part.type === "text" && part.synthetic) {
    const byHand = /^<user_actions>(.*?)<\/user_actions>/s.exec(part.text)?.[1];
    if (byHand) return [{ facts: [say("by-hand")], summary: byHand.trim() }];
    return ID_LINE.test(part.text) ? parseReports(part.text) : [];
  }
  if (part.type !== "tool" || !/^fork_(?:session|race|control)$/.test(part.name)) return [];
  if (ONLY_LOOKS.has(argumentOf(part, "action") ?? "")) return [];
  // A prompt's first line says what it is about.
  if (ID_LINE.test(part.output)) return parseReports(part.output, argumentOf(part, "prompt")?.trim().split("\n", 1)[0]);
  // An apply, an undo or a discard outdates what the race's own result says.
  return part.state === "done" && part.output ? [{ facts: [part.output], summary: "" }] : [];
}
