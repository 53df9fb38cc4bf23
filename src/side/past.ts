// Which history `read_session` reads for whom.
import { z } from "zod";
import readText from "../../prompts/read-session.md" with { type: "text" };
import { makeCallFilter } from "../context/briefing/access.ts";
import { chain, type HistoryReader, type ReadRequest, readSession } from "../context/read-session.ts";
import { readLog } from "../context/transcript-files.ts";
import type { App } from "../fork/app.ts";
import { KINDS } from "../fork/kinds.ts";
import { type Invocation, permit } from "../fork/start/admit.ts";
import { findOwnFork } from "../fork/store/family.ts";
import { type Ancestor, lineageOf } from "../fork/store/lineage.ts";
import { readRecord } from "../fork/store/record.ts";
import { hasFolds } from "../host/folds.ts";
import type { Rule } from "../host/rules.ts";
import type { Caller, Part } from "../host/types.ts";
import { Refusal } from "../util/errors.ts";
import { findFirst } from "../util/find-first.ts";
import { movePaths } from "../util/move-paths.ts";
import { loadPhrases } from "../util/prompts.ts";
import { oneLine } from "../util/text.ts";

const say = loadPhrases(readText);

const importedSchema = z.object({ imported: z.object({ log: z.string() }) });

/** A session's id, or the log of another tool's chat. */
type SessionOrLog = string | { log: string };

async function chooseForFork({ host }: App, own: string, { id, source }: Ancestor, wanted?: string): Promise<string> {
  const session = await host.session(id);
  const isFresh = session && readRecord(session)?.context === "none";
  const chosen = wanted ?? (isFresh ? own : source);
  if (chosen === own || (chosen === source && !isFresh)) return chosen;
  throw new Refusal(isFresh ? say("fresh") : say("other-session", { source }), "denied");
}

/** Latest first. */
async function chooseSources(app: App, caller: Caller, wanted?: string): Promise<SessionOrLog[]> {
  const { id: own, stored } = caller.session;
  const { fork, handoff } = await lineageOf(app, own);
  if (fork) return [await chooseForFork(app, own, fork, wanted)];
  const before = handoff && (importedSchema.safeParse(stored).data?.imported ?? handoff.source);
  if (!wanted && before) {
    const isShortened = hasFolds(stored) || (await findFirst(caller.history(), ({ summary }) => summary));
    return isShortened ? [own, before] : [before];
  }
  if (!wanted || wanted === own || wanted === before) return [wanted ?? own];
  // A side chat is the user's alone.
  const { record } = await findOwnFork(app, own, wanted);
  if (KINDS[record.kind].parentSees) return [wanted];
  throw new Refusal(say("stranger", { id: oneLine(wanted) }), "denied");
}

/** A fork's own rules may be stricter than those under which its chat read files and ran commands. */
async function withinRules(
  { host }: App,
  rules: Rule[],
  { worktree }: Ancestor,
  history: HistoryReader,
): Promise<HistoryReader> {
  // The chat names the user's files, and an attempt's rules the same files in its worktree.
  const root = worktree?.userRoot ?? host.root;
  const filter = await makeCallFilter({
    rules,
    root,
    directory: movePaths(host.directory, host.root, root),
    permissionPath: (file) => host.permissionPath(movePaths(file, root, host.root)),
  });
  const hide = (part: Part): Part =>
    part.type !== "tool" || (filter.allowsCall(part) && filter.allowsText(part))
      ? part
      : { ...part, input: {}, output: say("withheld") };
  return async function* (position) {
    for await (const message of history(position)) yield { ...message, parts: message.parts.map(hide) };
  };
}

export async function readPast(app: App, invocation: Invocation, request: ReadRequest): Promise<string> {
  const { host } = app;
  const { caller } = invocation;
  const sources = await chooseSources(app, caller, request.sessionID?.trim());
  await permit(invocation, "read_session");
  const open = (source: SessionOrLog): HistoryReader =>
    typeof source === "string" ? (at) => host.transcript(source, at) : (at) => readLog(source.log, at);
  const whole = chain(sources.map(open));
  const { fork } = await lineageOf(app, caller.session.id);
  const history = fork && fork.source === sources[0] ? await withinRules(app, caller.rules, fork, whole) : whole;
  const [page, ...gaps] = await Promise.all([
    readSession(history, request),
    ...sources.map((source) => typeof source === "string" && host.transcriptGap(source)),
  ]);
  const reason = gaps.find(Boolean);
  return reason ? `${say("partial", { reason })}\n\n${page}` : page;
}
