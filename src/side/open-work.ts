// Where a chat's work stands, beyond its turns: the todo list, and its forks and races, each once.
import sideText from "../../prompts/side.md" with { type: "text" };
import { type Report, storedReports } from "../context/fork-reports.ts";
import { redact, redactValue } from "../context/redact/index.ts";
import type { App } from "../fork/app.ts";
import { KINDS } from "../fork/kinds.ts";
import { isRaceID } from "../fork/races.ts";
import { currentView, forksOf } from "../fork/store/family.ts";
import type { ForkView } from "../fork/view.ts";
import type { Message } from "../host/types.ts";
import { loadPhrases } from "../util/prompts.ts";
import { escapeTags } from "../util/tags.ts";
import { byteLength, elide, oneLine } from "../util/text.ts";

const say = loadPhrases(sideText);
const SECTION_BYTES = 6000;
const ITEM_BYTES = 1500;
const SUMMARY_LENGTH = 400;

/** Leaves out the results of forks, for a briefing that lists them apart with `describeForks`. */
export async function* withoutReports(history: AsyncIterable<Message>): AsyncGenerator<Message> {
  for await (const message of history)
    yield { ...message, parts: message.parts.filter((part) => !storedReports(part)?.length) };
}

/** As many of `items` as fit, counted from the first, under a heading. Redacted, and empty if there are none. */
async function listItems(heading: string, items: string[], order: "as given" | "reversed"): Promise<string> {
  const lines: string[] = [];
  let room = SECTION_BYTES;
  for (const item of items) {
    const line = `- ${elide(escapeTags(await redact(item)), ITEM_BYTES).replaceAll("\n", "\n  ")}`;
    room -= byteLength(line);
    lines.push(room < 0 ? "- …" : line);
    if (room < 0) break;
  }
  return lines.length > 0 ? [say(heading), ...(order === "reversed" ? lines.reverse() : lines)].join("\n") : "";
}

export const describeTodos = (todos: string[]): Promise<string> => listItems("handoff-todos", todos, "as given");

/** Newest first: the latest result of each fork and race, with whatever was last done with it. */
async function readResults(history: AsyncIterable<Message>): Promise<Report[]> {
  const results = new Map<string, Report>();
  for await (const { parts } of history) {
    for (const report of parts.flatMap((part) => storedReports(part) ?? []).reverse()) {
      const later = results.get(report.id);
      if (!later) results.set(report.id, report);
      else if (later.summary === undefined && report.summary !== undefined)
        results.set(report.id, { ...report, facts: [...report.facts, ...later.facts] });
    }
  }
  return [...results.values()];
}

async function describeResult({ id, task, facts, summary = "" }: Report): Promise<string> {
  const heading = [`${isRaceID(id) ? "race_id" : "task_id"}: ${id}`, task && `task: ${task}`];
  // Cutting first could leave half a secret, which no rule would know.
  return [...heading, ...facts, oneLine(await redact(summary), SUMMARY_LENGTH)].filter(Boolean).join("\n");
}

/** Newest first, without those that only undone turns know of. */
async function listForks(app: App, chatID: string): Promise<ForkView[]> {
  const views: ForkView[] = [];
  for (const fork of await forksOf(app, chatID)) {
    const { kind, origins: [first] = [] } = fork.record;
    const isUndone = first && (await app.registry.undone.load(app.host, first.chat)).has(first.time);
    if (!KINDS[kind].followUps || isUndone) continue;
    const view = currentView(app, fork);
    views.unshift({ ...view, step: undefined, ...(await redactValue({ task: view.task, cause: view.cause })) });
  }
  return views;
}

/** Sections, of which some may be empty. A fork that has no result yet, or is at work again, is given as it stands. */
export async function describeForks(app: App, chatID: string, history: AsyncIterable<Message>): Promise<string[]> {
  const [reports, forks] = await Promise.all([readResults(history), listForks(app, chatID)]);
  const isOutdated = ({ id, summary }: Report): boolean =>
    forks.some((fork) => fork.id === id && (summary === undefined || fork.status === "running"));
  const results = reports.filter((report) => !isOutdated(report));
  const rows = forks.filter(({ id }) => !results.some((result) => result.id === id)).map(app.format.row);
  return Promise.all([
    listItems("handoff-results", await Promise.all(results.map(describeResult)), "reversed"),
    listItems("handoff-forks", rows, "reversed"),
  ]);
}
