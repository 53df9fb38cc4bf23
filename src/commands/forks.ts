import type { App } from "../fork/app.ts";
import { findOwnFork } from "../fork/store/family.ts";
import type { CommandInput } from "../host/extension.ts";
import { cleanUp, measureDisk } from "../race/actions/discard.ts";
import { type ActionName, type ActionRequest, act, isAction } from "../race/actions/index.ts";
import { listAll } from "../race/actions/list.ts";
import { isRaceID, locate } from "../race/find.ts";
import { readRatings } from "../race/outcomes.ts";
import { formatEvidence } from "../race/result.ts";
import { mainChatOf } from "../side/chat.ts";
import { Refusal } from "../util/errors.ts";
import { formatBytes, oneLine } from "../util/text.ts";
import { type FlagSpec, parseOrExplain, splitWords, unwrapQuotes } from "./flags.ts";
import { readSeconds } from "./task.ts";

const READING_TIME_MS = 30_000;
const USAGE = `/forks [list | cost | ratings | clean]
/forks open | stop | review | undo | discard <id>
/forks diff <race_id> <attempt> [against] [file…]
/forks apply <race_id> <attempt> [file…]
/forks checkout <race_id> <attempt>
/forks branch <race_id> <attempt> [name]
/forks refine <race_id> [attempt] [words]
/forks check <race_id> [--test "command"] [--timeout seconds]`;

const CHECK_FLAGS: FlagSpec = {
  test: { names: ["--test"], takesValue: true },
  timeout: { names: ["--timeout"], takesValue: true },
};

/** Asks the terminal half to show one of its screens. */
export type ShowEvent = { type: "show"; source: string } & (
  | { view: "forks" | "sides" }
  | { view: "review"; raceId: string; attempt?: number }
);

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

export function readRequest(action: ActionName | "review" | "open", text: string): ActionRequest {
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

async function listWithDisk(app: App, source: string): Promise<string> {
  const [list, disk] = await Promise.all([listAll(app, source, "user"), measureDisk(app)]);
  if (!disk?.bytes) return list;
  return `${list}\ndisk: ${formatBytes(disk.bytes)}${disk.freeable > 0 ? `; /forks clean frees ${formatBytes(disk.freeable)}` : ""}`;
}

async function listRatings(): Promise<string> {
  const lines = (await readRatings()).map(
    ({ model, rating, wins, losses }) => `${Math.round(rating)} ${oneLine(model)} (${wins} won, ${losses} lost)`,
  );
  return lines.join("\n") || "No ratings yet. They come from your picks in races run with --models.";
}

/** Returns the reply, unless a screen is the answer. */
async function carryOut(app: App, source: string, word: string, text: string): Promise<string | undefined> {
  const { host } = app;
  const show = (event: ShowEvent): undefined => void host.ui.emit(event);
  if (!word && (await host.ui.isPresent())) return show({ type: "show", view: "forks", source });
  if (!text && (!word || word === "list")) return listWithDisk(app, source);
  if (!text && word === "ratings") return listRatings();
  if (!text && word === "clean") return cleanUp(app);
  if (!isAction(word) && word !== "review" && word !== "open") throw new Refusal(`Usage: ${USAGE}`);
  const request = readRequest(word, text);
  const { id } = request;
  if (word === "open" && id && !isRaceID(id))
    return void (await host.open((await findOwnFork(app, source, id)).session.id));
  if (word === "review" || word === "open") {
    const { race, attempt } = await locate(app, source, request);
    if (!(await host.ui.isPresent())) return formatEvidence(race);
    return show({ type: "show", view: "review", source, raceId: race.id, attempt });
  }
  // With no screen to follow it on, the reply waits for the result.
  if (word === "check" || word === "refine") request.background = await host.ui.isPresent();
  return act(app, { caller: await host.caller(source) }, word, request);
}

export async function forksCommand(app: App, { sessionID, text }: CommandInput): Promise<void> {
  const line = unwrapQuotes(text.trim());
  const [word = ""] = line.split(/\s/, 1);
  const message = await carryOut(app, await mainChatOf(app, sessionID), word, line.slice(word.length).trim());
  if (message)
    await app.host.reply(sessionID, { title: "/forks", level: "info", message, durationMs: READING_TIME_MS });
}
