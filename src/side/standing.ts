// Where a chat's work stands, beyond its latest turns: the todo list, and its forks and races.
import sideText from "../../prompts/side.md" with { type: "text" };
import { findReports } from "../context/fork-reports.ts";
import { redact } from "../context/redact/index.ts";
import type { App } from "../fork/app.ts";
import { KINDS } from "../fork/kinds.ts";
import { forksOf } from "../fork/store/family.ts";
import { describeFork, toView } from "../fork/view.ts";
import type { Caller } from "../host/types.ts";
import { loadPhrases } from "../util/prompts.ts";
import { escapeTags } from "../util/tags.ts";
import { byteLength, elide, oneLine } from "../util/text.ts";

const say = loadPhrases(sideText);
const SECTION_BYTES = 6000;
const ITEM_BYTES = 1500;
const SUMMARY_LENGTH = 400;

/** As many of `items` as fit, in the order given. */
async function fit(items: Iterable<string> | AsyncIterable<string>): Promise<string[]> {
  const lines: string[] = [];
  let room = SECTION_BYTES;
  for await (const item of items) {
    const line = `- ${elide(escapeTags(await redact(item)), ITEM_BYTES).replaceAll("\n", "\n  ")}`;
    room -= byteLength(line);
    if (room < 0) return [...lines, "- …"];
    lines.push(line);
  }
  return lines;
}

/** Newest first. */
async function* readResults({ host }: App, sessionID: string): AsyncGenerator<string> {
  for await (const { parts } of host.transcript(sessionID)) {
    for (const { facts, summary } of parts.flatMap(findReports).reverse()) {
      // Cutting first could leave half a secret, which no rule would know.
      yield [...facts, oneLine(await redact(summary), SUMMARY_LENGTH)].filter(Boolean).join("\n");
    }
  }
}

/** Newest first, without those that only undone turns know of. */
async function listForks(app: App, sessionID: string): Promise<string[]> {
  const { host, registry } = app;
  const lines: string[] = [];
  for (const fork of await forksOf(app, sessionID)) {
    const { kind, origins: [first] = [] } = fork.record;
    const isUndone = first && (await registry.undone.load(host, first.chat)).has(first.time);
    if (!KINDS[kind].followUps || isUndone) continue;
    const view = registry.runs.get(fork.session.id)?.watch.view() ?? toView(fork);
    const cause = view.cause && (await redact(view.cause));
    lines.unshift(describeFork({ ...view, step: undefined, cause, task: await redact(view.task) }));
  }
  return lines;
}

/** Redacted, and empty if there is nothing to say. `idsWork` is false for a reader outside OpenCode. */
export async function describeStanding(app: App, caller: Caller, idsWork: boolean): Promise<string> {
  const { id } = caller.session;
  const [todos, results, forks] = await Promise.all([
    caller.todos().then(fit),
    fit(readResults(app, id)),
    listForks(app, id).then(fit),
  ]);
  const section = (heading: string, lines: string[]): string =>
    lines.length > 0 ? `${say(heading)}\n${lines.join("\n")}\n\n` : "";
  return [
    section("handoff-todos", todos),
    section("handoff-results", results.reverse()),
    section("handoff-forks", forks.reverse()),
    idsWork && results.length + forks.length > 0 ? `${say("handoff-ids")}\n\n` : "",
  ].join("");
}
