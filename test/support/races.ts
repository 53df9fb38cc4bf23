import type { Using } from "./driver.ts";
import { call, type ModelRequest, type Step } from "./model.ts";
import { type Chat, field, type OpenCode } from "./opencode.ts";

/** Runs a race from a new chat, with one attempt for each list of steps. */
export async function race(oc: OpenCode, attempts: Step[][], input: object = {}, using?: Using) {
  const chat = await oc.chat();
  const approaches = attempts.map((steps) => oc.script(...steps));
  const result = await chat.call("fork_race", { prompt: "Improve it.", approaches, ...input }, using);
  return { ...controlling(chat, result), approaches };
}

/** The same, by typing `/race` with `flags`. */
export async function typedRace(oc: OpenCode, flags: string, attempts: Step[][], using?: Using) {
  const chat = await oc.chat();
  const approaches = attempts.map((steps) => oc.script(...steps));
  await chat.command("race", `${flags} ${oc.script(call("fork_race", { prompt: "Improve it.", approaches }))}`, using);
  return { ...controlling(chat, await chat.lastResult()), approaches };
}

/** Runs a split from a new chat, with one part for each list of steps. */
export async function split(oc: OpenCode, steps: Step[][], input: object = {}) {
  const chat = await oc.chat();
  const parts = steps.map((own) => oc.script(...own));
  return { ...controlling(chat, await chat.call("fork_session", { prompt: "Migrate.", parts, ...input })), parts };
}

function controlling(chat: Chat, result: string) {
  const id = field(result, "race_id");
  const control = (action: string, more: object = {}, as?: Using) =>
    chat.call("fork_control", { action, id, ...more }, as);
  return { chat, result, id, control };
}

/** The part of a race's result that is about one attempt. */
export function attemptIn(result: string, number: number): string {
  return result.split(/\n\n(?=attempt \d+)/).find((block) => new RegExp(`^attempt ${number}\\b`).test(block)) ?? "";
}

/** A scripted judge that gives a candidate the score of the first word found in it, or else 1. */
export function scoring(scores: Record<string, number>): (request: ModelRequest) => string {
  return ({ lastUser }) => {
    const candidates = [...lastUser.matchAll(/<candidate label="(\w)">([\s\S]*?)<\/candidate>/g)];
    const verdicts = candidates.map(([, label, body]) => {
      const [word, score] = Object.entries(scores).find(([word]) => body.includes(word)) ?? ["nothing known", 1];
      return { label, score, reason: `It has ${word}.` };
    });
    return `\`\`\`json\n${JSON.stringify({ scores: verdicts })}\n\`\`\``;
  };
}

/** Puts the workspace back to its last commit. */
export function cleanTree({ sandbox }: OpenCode): void {
  sandbox.git("reset", "-q", "--hard");
  sandbox.git("clean", "-qfd");
}
