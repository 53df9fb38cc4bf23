// What the model gets in place of folded turns.
import path from "node:path";
import foldText from "../../prompts/fold.md" with { type: "text" };
import type { App } from "../fork/app.ts";
import { KINDS } from "../fork/kinds.ts";
import { loadRaces } from "../fork/races.ts";
import { forksOf } from "../fork/store/family.ts";
import { type Fork, readRecord } from "../fork/store/record.ts";
import type { Fold } from "../host/folds.ts";
import type { Message, Part, SessionInfo } from "../host/types.ts";
import { isInside, toPosix } from "../util/paths.ts";
import { loadPhrases } from "../util/prompts.ts";
import { escapeTags } from "../util/tags.ts";
import { listSome, oneLine, plural } from "../util/text.ts";

const say = loadPhrases(foldText);
const LISTED_FILES = 200;
/** How the host tells the model of a change of mode, such as to plan. */
const REMINDER = "<system-reminder>";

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
  const lasts = !synthetic || instructions || text === briefing || text.startsWith(REMINDER);
  return lasts && text.trim() ? [{ text, synthetic }] : [];
}

function listChanged({ host }: App, messages: Message[], forks: Fork[]): string[] {
  const since = messages[0]?.time ?? 0;
  const named = messages.flatMap(({ parts }) => parts.flatMap((part) => (part.type === "tool" ? part.changed : [])));
  const fromRoot = [
    ...messages.flatMap(({ changed = [] }) => changed),
    ...forks.flatMap(
      ({ record }) => (Math.max(record.endedAt ?? 0, record.deliveredAt ?? 0) >= since && record.changed) || [],
    ),
  ];
  const files = [
    ...named.map((file) => path.resolve(host.directory, file)),
    ...fromRoot.map((file) => path.resolve(host.root, file)),
  ];
  return [...new Set(files)].map((file) =>
    isInside(host.root, file) ? toPosix(path.relative(host.root, file)) : file,
  );
}

/** The races and the sessions, the host's own subagents included, that the messages name and that are still there. */
async function listIds(app: App, chatID: string, named: (id: string) => boolean, forks: Fork[]): Promise<string[]> {
  const raceIds = [...new Set(forks.flatMap(({ record }) => record.race?.id ?? []))].filter(named);
  const standing = new Set<string | undefined>([undefined]);
  for (const id of raceIds) if (await (await loadRaces(app)).exists(app, chatID, id)) standing.add(id);
  const subagents = (await app.host.children(chatID)).filter((child) => named(child.id) && !readRecord(child));
  const usable = forks.filter(({ record }) => KINDS[record.kind].followUps && standing.has(record.race?.id));
  return [
    ...raceIds.filter((id) => standing.has(id)).map((id) => `race_id: ${id}`),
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
  const changed = listChanged(
    app,
    messages,
    forks.filter(({ session }) => named(session.id)),
  );
  const facts = [
    `files changed: ${
      listSome(
        changed.map((file) => oneLine(file, 500)),
        LISTED_FILES,
      ) || "none"
    }`,
    ...(await listIds(app, chat.id, named, forks)),
  ];
  return {
    words: words.length > 0 ? words : [{ text: say("no-words"), synthetic: true }],
    reply: say("reply", {
      turns: plural(turns, "turn"),
      summary: escapeTags(summary),
      facts: escapeTags(facts.join("\n")),
    }),
  };
}
