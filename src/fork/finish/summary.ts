// What of a fork's words comes back. Models often write their findings, tidy up, and then only sign off.
import type { Host } from "../../host/host.ts";
import type { Message } from "../../host/types.ts";
import { byteLength } from "../../util/text.ts";
import type { Watch } from "../run/watch.ts";

/** With the lines below it, a summary of this size stays inside the host's limit of 50 KB for a tool's result. */
export const SUMMARY_BYTES = 20_000;
const STEPS_SEARCHED = 20;
/** A closing message shorter than this may be no more than a sign-off. */
const SIGN_OFF_LENGTH = 200;
/** Shorter than this, a step's text only announces its call. */
const REMARK_LENGTH = 40;
const BLOCKED = /^[\s#>*_]*blocked[*_]*\s*[:：]/i;

export interface Step {
  /** Its message's. */
  id: string;
  text: string;
  /** It called the todo list, and nothing else. */
  onlyTicksOff: boolean;
  /** It would have ended the run, but a message came after it: a steer, or the host's own at the output limit. */
  isAnswer?: boolean;
}

export interface Summary {
  text: string;
  /** The steps that it is made of. */
  stepIDs: string[];
  isBlocked: boolean;
}

function toStep({ id, parts, error }: Message, next?: Message): Step {
  const texts = parts.flatMap((part) => (part.type === "text" && !part.synthetic ? part.text.trim() : []));
  const calls = parts.filter((part) => part.type === "tool");
  const onlyTicksOff = calls.length > 0 && calls.every(({ name }) => name.startsWith("todo"));
  const isAnswer = calls.length === 0 && !error && next?.role === "user";
  return { id, text: texts.filter(Boolean).join("\n\n"), onlyTicksOff, isAnswer };
}

/** The latest steps of a run that began at `since`, newest first. A deleted session has none. */
export async function readSteps(host: Host, sessionID: string, since: number): Promise<Step[]> {
  const steps: Step[] = [];
  let next: Message | undefined;
  try {
    for await (const message of host.transcript(sessionID)) {
      if (message.time < since || steps.length === STEPS_SEARCHED) break;
      if (message.role === "assistant" && !message.summary) steps.push(toStep(message, next));
      next = message;
    }
  } catch {
    // The ending names the deletion.
  }
  return steps;
}

/**
 * The last thing it said, after what it said while ticking off todos. If that is brief, it is preceded by each earlier
 * text that is three times as long. Earlier answers always stay.
 */
export function summarize(steps: Step[]): Summary {
  const spoken = steps.findIndex(({ text }) => text !== "");
  const [last, ...earlier] = steps.slice(spoken);
  if (!last?.text) return { text: "", stepIDs: [], isBlocked: false };
  const workEnds = earlier.findIndex(({ onlyTicksOff }) => !onlyTicksOff);
  const ticks = workEnds < 0 ? earlier : earlier.slice(0, workEnds);
  const closing = [last, ...ticks.filter(({ text }) => text.length >= Math.min(REMARK_LENGTH, last.text.length))];
  const length = closing.reduce((sum, { text }) => sum + text.length, 0);
  const least = length < SIGN_OFF_LENGTH ? Math.max(REMARK_LENGTH, 3 * length) : Infinity;
  const findings = earlier.slice(ticks.length).filter(({ text, isAnswer }) => text.length >= (isAnswer ? 1 : least));
  const kept = [...closing, ...findings].reverse();
  return {
    text: [...new Set(kept.map(({ text }) => text))].join("\n\n"),
    stepIDs: kept.map(({ id }) => id),
    isBlocked: closing.some(({ text }) => BLOCKED.test(text)),
  };
}

/** `text` is what the run's last step said. An answer that took one step is whole, and costs no look at the session. */
export async function readSummary({ app, id, outputs, startedAt, answered }: Watch, text: string): Promise<Summary> {
  const steps = text && answered && outputs.size <= 1 ? [] : await readSteps(app.host, id, startedAt);
  const last = { id: steps[0]?.id ?? [...outputs.keys()].at(-1) ?? "", text, onlyTicksOff: false };
  return summarize(text ? [last, ...steps.slice(1)] : steps);
}

/** By the provider's count for the steps that the summary is made of, less the share that is cut. */
export function countReturned({ outputs }: Watch, { text, stepIDs }: Summary): number {
  const steps = [...outputs].filter(([stepID]) => stepIDs.some((id) => id.endsWith(stepID)));
  const tokens = steps.reduce((sum, [, output]) => sum + output, 0);
  return Math.round(tokens * Math.min(1, SUMMARY_BYTES / byteLength(text)));
}
