// Which history `read_session` reads for whom.
import readText from "../../prompts/read-session.md" with { type: "text" };
import { chain, type History, type ReadRequest, readSession } from "../context/read-session.ts";
import { readLog } from "../context/transcript-files.ts";
import type { App } from "../fork/app.ts";
import { KINDS } from "../fork/kinds.ts";
import { type Invocation, permit } from "../fork/start/admit.ts";
import { findOwnFork } from "../fork/store/family.ts";
import { type Ancestor, lineageOf } from "../fork/store/lineage.ts";
import { readRecord } from "../fork/store/record.ts";
import { hasFolds } from "../host/folds.ts";
import type { Caller } from "../host/types.ts";
import { Refusal } from "../util/errors.ts";
import { loadPhrases } from "../util/prompts.ts";
import { oneLine } from "../util/text.ts";
import { readImported } from "./imported.ts";

const say = loadPhrases(readText);

/** A session, or the log of another tool's chat. */
type Source = string | { log: string };

async function isShortened({ session, history }: Caller): Promise<boolean> {
  if (hasFolds(session.stored)) return true;
  for await (const { summary } of history()) if (summary) return true;
  return false;
}

async function chooseForFork({ host }: App, own: string, { id, source }: Ancestor, wanted?: string): Promise<Source> {
  const session = await host.session(id);
  const isFresh = session && readRecord(session)?.context === "none";
  const chosen = wanted ?? (isFresh ? own : source);
  if (chosen === own || (chosen === source && !isFresh)) return chosen;
  throw new Refusal(isFresh ? say("fresh") : say("other-session", { source }), "denied");
}

/** Latest first. */
async function chooseSources(app: App, caller: Caller, wanted?: string): Promise<Source[]> {
  const { id: own, stored } = caller.session;
  const { fork, handoff } = await lineageOf(app, own);
  if (fork) return [await chooseForFork(app, own, fork, wanted)];
  const before = handoff && (readImported(stored) ?? handoff.source);
  if (!wanted && before) return (await isShortened(caller)) ? [own, before] : [before];
  if (!wanted || wanted === own || wanted === before) return [wanted ?? own];
  // A side chat is the user's alone.
  const { record } = await findOwnFork(app, own, wanted);
  if (KINDS[record.kind].parentSees) return [wanted];
  throw new Refusal(say("stranger", { id: oneLine(wanted) }), "denied");
}

export async function readPast(
  app: App,
  invocation: Invocation,
  wanted: string | undefined,
  request: ReadRequest,
): Promise<string> {
  const { host } = app;
  const sources = await chooseSources(app, invocation.caller, wanted);
  await permit(invocation, "read_session");
  const open =
    (source: Source): History =>
    (position) =>
      typeof source === "string" ? host.transcript(source, position) : readLog(source.log, position);
  const [page, ...gaps] = await Promise.all([
    readSession(chain(sources.map(open)), request),
    ...sources.map((source) => typeof source === "string" && host.transcriptGap(source)),
  ]);
  const reason = gaps.find(Boolean);
  return reason ? `${say("partial", { reason })}\n\n${page}` : page;
}
