import { findStart, foldTurns, listChoices, tieToLine, unfold } from "../fold/fold.ts";
import type { App } from "../fork/app.ts";
import { formatChoice, formatFolded, formatUnfolded } from "../format/people/fold.ts";
import type { CommandInput } from "../host/extension.ts";
import type { ChatEvent } from "../side/events.ts";
import { messageOf, Refusal } from "../util/errors.ts";
import { answerHelp, unwrapQuotes } from "./flags.ts";

const FOLD_USAGE = "/fold [number of turns] [what to keep]";
const UNFOLD_USAGE = "/unfold";

function parse(line: string): { turns: number; keep: string } {
  const [, number, keep = line] = /^([-+]?\d+(?:[.,]\d+)?)[,:]?(?:\s+|$)(.*)/s.exec(line) ?? [];
  const turns = Number(number ?? 1);
  if (Number.isInteger(turns) && turns >= 1) return { turns, keep: unwrapQuotes(keep) };
  const rule = `The number of turns must be a whole number from 1, not ${number}.`;
  throw new Refusal(`${rule}\nUsage: ${FOLD_USAGE}`, "invalid");
}

/** `change` waits for the chat to come to rest. The command does not wait for a turn, but answers when that is over. */
async function carryOut(
  { host }: App,
  { sessionID: source, busy }: CommandInput,
  name: "fold" | "unfold",
  change: () => Promise<void>,
): Promise<void> {
  const tell = (event: ChatEvent): void => host.ui.emit(event);
  const done = change().then(() => tell({ type: "folds-changed", source }));
  if (!busy) return done;
  const title = `/${name}`;
  const message = `This chat is in a turn. It will ${name} when it comes to rest.`;
  host.notify({ title, level: "info", message });
  tell({ type: "progress", source, text: `Will ${name} when the chat comes to rest` });
  void host.untilIdle(source).then(() => tell({ type: "progress", source }));
  done
    .catch((error: unknown) => host.reply(source, { title, level: "error", message: messageOf(error) }))
    .catch(() => {});
}

export async function foldCommand(app: App, input: CommandInput): Promise<void> {
  const { host } = app;
  const { sessionID: source } = input;
  answerHelp(FOLD_USAGE, input.text);
  const line = unwrapQuotes(input.text.trim());
  const { turns, keep } = parse(line);
  const start = await findStart(app, source, turns);
  if (!line && (await host.ui.isPresent())) {
    const choices = (await listChoices(app, source)).map(formatChoice);
    const picker = { title: "Fold from which turn on?", action: "fold from here", command: "fold", choices } as const;
    return host.ui.emit({ type: "pick", source, ...picker } satisfies ChatEvent);
  }
  await carryOut(app, input, "fold", async () => {
    const message = formatFolded(await foldTurns(app, source, start, keep));
    await host.reply(source, { title: "/fold", level: "success", message });
    await tieToLine(app, source);
  });
}

export async function unfoldCommand(app: App, input: CommandInput): Promise<void> {
  const { sessionID } = input;
  answerHelp(UNFOLD_USAGE, input.text);
  if (input.text.trim())
    throw new Refusal(`It takes back the latest fold, and has no arguments.\nUsage: ${UNFOLD_USAGE}`, "invalid");
  await carryOut(app, input, "unfold", async () => {
    const message = formatUnfolded(await unfold(app, sessionID));
    await app.host.reply(sessionID, { title: "/unfold", level: "success", message });
  });
}
