import { sendToBackground } from "../fork/actions/control.ts";
import { findChanged, findProjectFork, readResult, searchForks } from "../fork/actions/search.ts";
import type { App } from "../fork/app.ts";
import { ACTION_NAMES, type ActionName, isRaceID, loadRaces } from "../fork/races.ts";
import { forksOf, readInherited } from "../fork/store/family.ts";
import { toView } from "../fork/view.ts";
import { formatFound, formatMoved, formatResult, formatTitle } from "../format/people/fork.ts";
import type { CommandInput } from "../host/extension.ts";
import { mainChatOf } from "../side/chat.ts";
import { Refusal } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import { act } from "./actions.ts";
import type { CommandEvent } from "./events.ts";
import { answerHelp, splitWords, UsageRequest, unwrapQuotes } from "./flags.ts";

const READING_TIME_MS = 30_000;
export const USAGE = `/forks [list | cost | ratings | clean]
/forks [find] <words of a title>
/forks show | background [task_id]
/forks open | stop | review <id>
/forks diff | undo | apply [task_id] [file…]
/forks undo | discard <race_id>
/forks diff <race_id> <attempt> [against] [file…]
/forks apply <race_id> <attempt> [file…]
/forks checkout <race_id> <attempt>
/forks branch <race_id> <attempt> [name]
/forks refine <race_id> [attempt] [words]
/forks check <race_id> [--test "command"] [--timeout seconds]`;

/** Each takes at most an id. */
const FORK_WORDS = ["list", "cost", "stop", "show", "open", "background"];
const RACE_WORDS = [...ACTION_NAMES, "open", "ratings", "clean"];

/** The reply, unless a screen is the answer. */
type Reply = Promise<string | undefined>;

/** False if there is no terminal half to show it. */
async function showScreen({ host }: App, event: CommandEvent): Promise<boolean> {
  const isPresent = await host.ui.isPresent();
  if (isPresent) host.ui.emit(event);
  return isPresent;
}

async function actOnFork(app: App, source: string, word: string, text: string): Reply {
  const [id, extra] = splitWords(text);
  if (extra) throw new Refusal(`/forks ${word} does not take "${oneLine(extra, 60)}".\nUsage: ${USAGE}`, "invalid");
  if (word === "background") return formatMoved(await sendToBackground(app, source, id));
  if (word === "list" || word === "cost" || word === "stop")
    return (await act(app, { caller: await app.host.caller(source) }, word, { id })).content;
  const fork = id
    ? await findProjectFork(app, source, id)
    : (await forksOf(app, source)).findLast(({ record }) => record.kind === "fork");
  if (!fork) throw new Refusal("This chat has no forks.", "not-found");
  if (word === "open") return void (await app.host.open(fork.session.id));
  if (await showScreen(app, { type: "show", view: "fork", source, id: fork.session.id })) return undefined;
  return `${formatTitle(fork.record)}\n${formatResult(toView(fork), await readResult(app, fork))}`;
}

async function find(app: App, source: string, words: string): Reply {
  const found = await searchForks(app, words);
  if (found.length > 0)
    return (await showScreen(app, { type: "show", view: "found", source, words })) ? undefined : formatFound(found);
  if (!words) return "This project has no forks.";
  return `No fork of this project has "${oneLine(words, 60)}" in its title.\nUsage: ${USAGE}`;
}

/** The first word is an id, an attempt's number, or the first of some files. */
async function actOnChange(app: App, source: string, word: ActionName | "review", text: string): Reply {
  const [first = "", ...rest] = splitWords(text);
  const given = /^(?:ses|race)_[a-z\d]+$/i.test(first) ? first : undefined;
  const invocation = { caller: await app.host.caller(source) };
  const id = await findChanged(app, invocation, given);
  const isFile = async (id: string): Promise<boolean> =>
    (await import("../fork/change/actions.ts")).isInChange(app, invocation, id, first).catch(() => false);
  // A number is a file only if the fork changed one of that name.
  if (!id || (/^#?\d+$/.test(first) && !(await isFile(id))))
    return (await loadRaces(app)).command(app, source, word, text);
  const names = given || !first ? rest : [first, ...rest];
  const files = names.length > 0 ? names : undefined;
  const name = word === "review" ? "diff" : word;
  if (name === "diff" && !files && (await showScreen(app, { type: "show", view: "fork", source, id })))
    return undefined;
  return (await act(app, invocation, name, { id, files })).content;
}

async function carryOut(app: App, source: string, line: string): Reply {
  // The screens never read a history, so this is how they come to list the forks that a clone came with.
  await readInherited(app, source);
  if (!line && (await showScreen(app, { type: "show", view: "forks", source }))) return undefined;
  const [typed = ""] = line.split(/\s/, 1);
  const [word, text] = [typed.toLowerCase() || "list", line.slice(typed.length).trim()];
  answerHelp(USAGE, text || line);
  if (word === "help" && !text) throw new UsageRequest(`Usage: ${USAGE}`);
  if (word === "diff" || word === "undo" || word === "apply" || word === "review")
    return actOnChange(app, source, word, text);
  const [ofForks, ofRaces] = [FORK_WORDS.includes(word), RACE_WORDS.includes(word)];
  if (!ofForks && !ofRaces) return find(app, source, unwrapQuotes(word === "find" ? text : line));
  // With no id, `open` means the chat's only race, if the workspace has any.
  const namesRace = text ? text.split(/\s+/).some(isRaceID) : word === "open" && (await app.races?.areStored());
  if (ofForks && !(namesRace && ofRaces && word !== "cost")) return actOnFork(app, source, word, text);
  return (await loadRaces(app)).command(app, source, word, text);
}

export async function forksCommand(app: App, { sessionID, text }: CommandInput): Promise<void> {
  const message = await carryOut(app, await mainChatOf(app, sessionID), unwrapQuotes(text.trim()));
  if (message)
    await app.host.reply(sessionID, { title: "/forks", level: "info", message, durationMs: READING_TIME_MS });
}
