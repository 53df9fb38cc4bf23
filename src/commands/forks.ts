import { sendToBackground } from "../fork/actions/control.ts";
import type { App } from "../fork/app.ts";
import { isRaceID, loadRaces } from "../fork/races.ts";
import { findOwnFork } from "../fork/store/family.ts";
import { formatMoved } from "../format/people/lists.ts";
import type { CommandInput } from "../host/extension.ts";
import { mainChatOf } from "../side/chat.ts";
import { Refusal } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import { act } from "./actions.ts";
import type { CommandEvent } from "./events.ts";
import { splitWords, unwrapQuotes } from "./flags.ts";

const READING_TIME_MS = 30_000;
export const USAGE = `/forks [list | cost | background | ratings | clean]
/forks open | stop | review | undo | discard <id>
/forks diff <race_id> <attempt> [against] [file…]
/forks apply <race_id> <attempt> [file…]
/forks checkout <race_id> <attempt>
/forks branch <race_id> <attempt> [name]
/forks refine <race_id> [attempt] [words]
/forks check <race_id> [--test "command"] [--timeout seconds]`;

/** Returns the reply, unless a screen is the answer. */
async function carryOut(app: App, source: string, word: string, text: string): Promise<string | undefined> {
  const { host } = app;
  if (!word && (await host.ui.isPresent()))
    return void host.ui.emit({ type: "show", view: "forks", source } satisfies CommandEvent);
  const name = word || "list";
  const isOfForks = ["list", "cost", "stop", "open", "background"].includes(name);
  const [id, extra] = isOfForks ? splitWords(text) : [];
  if (!isOfForks || (name !== "cost" && [id, extra].some((one) => one && isRaceID(one))) || (name === "open" && !id))
    return (await loadRaces(app)).command(app, source, word, text);
  if (extra) throw new Refusal(`/forks ${name} does not take "${oneLine(extra, 60)}".\nUsage: ${USAGE}`, "invalid");
  if (name === "background") return formatMoved(await sendToBackground(app, source, id));
  if (name === "open") return void (await host.open((await findOwnFork(app, source, id ?? "")).session.id));
  return (await act(app, { caller: await host.caller(source) }, name as "list", { id })).content;
}

export async function forksCommand(app: App, { sessionID, text }: CommandInput): Promise<void> {
  const line = unwrapQuotes(text.trim());
  const [word = ""] = line.split(/\s/, 1);
  const message = await carryOut(app, await mainChatOf(app, sessionID), word, line.slice(word.length).trim());
  if (message)
    await app.host.reply(sessionID, { title: "/forks", level: "info", message, durationMs: READING_TIME_MS });
}
