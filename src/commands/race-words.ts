// The words of `/forks` that are about races.

import type { ActionRequest } from "../fork/races.ts";
import { Refusal } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import { type FlagSpec, parseOrExplain, splitWords, unwrapQuotes } from "./flags.ts";
import { USAGE } from "./forks.ts";
import { readSeconds } from "./task.ts";

const CHECK_FLAGS: FlagSpec = {
  test: { names: ["--test"], takesValue: true },
  timeout: { names: ["--timeout"], takesValue: true },
};

/** An id and up to `most` numbers come first, in either order. */
function readTarget(text: string, most: number): { id?: string; numbers: number[]; rest: string } {
  const target: ReturnType<typeof readTarget> = { numbers: [], rest: text };
  for (;;) {
    const [word = ""] = target.rest.split(/\s/, 1);
    if (/^#?\d+$/.test(word) && target.numbers.length < most) target.numbers.push(Number(word.replace("#", "")));
    else if (/^(race|ses)_/.test(word) && !target.id) target.id = word;
    else return target;
    target.rest = target.rest.slice(word.length).trimStart();
  }
}

export function readRequest(
  action: string,
  text: string,
): ActionRequest & { typedTestCommand?: string; testTimeoutSeconds?: number } {
  const {
    id,
    numbers: [attempt, against],
    rest,
  } = readTarget(text, action === "diff" ? 2 : 1);
  const request = { id, attempt, against };
  if (!rest) return request;
  if (action === "refine") return { ...request, prompt: unwrapQuotes(rest) };
  if (action === "apply" || action === "diff") return { ...request, files: splitWords(rest) };
  if (action === "branch" && splitWords(rest).length === 1) return { ...request, name: splitWords(rest)[0] };
  const { flags, rest: extra } = action === "check" ? parseOrExplain(USAGE, rest, CHECK_FLAGS) : { flags: {}, rest };
  if (extra) throw new Refusal(`/forks ${action} does not take "${oneLine(extra, 60)}".\nUsage: ${USAGE}`);
  const { test, timeout }: Record<string, string | true> = flags;
  return {
    ...request,
    typedTestCommand: typeof test === "string" ? test : undefined,
    testTimeoutSeconds: readSeconds(timeout),
  };
}
