// A fork's result, as its parent reads it.
import resultText from "../../../prompts/results.md" with { type: "text" };
import type { Dispatched, Opinion } from "../../fork/actions/dispatch.ts";
import type { ForkReport, RefusedCall, UserWords } from "../../fork/finish/report.ts";
import { SUMMARY_BYTES } from "../../fork/finish/summary.ts";
import type { Answer } from "../../fork/races.ts";
import type { Posting } from "../../fork/store/record.ts";
import { type ForkView, formatCost } from "../../fork/view.ts";
import { loadPhrases } from "../../util/prompts.ts";
import { escapeTags } from "../../util/tags.ts";
import { byteLength, elide, formatDuration, headBytes, listSome, oneLine, tailBytes } from "../../util/text.ts";
import { listChangeFacts } from "./change.ts";
import { formatNotes } from "./notes.ts";

const say = loadPhrases(resultText);

/** The host's limit is 2,000. */
const SUMMARY_LINES = 1000;
/** The host cuts a tool's result at 50 KB, which would lose the last opinions. */
const ALL_SUMMARIES_BYTES = 32_000;
const FACT_BYTES = 4000;
const LISTED_WORDS = 8;
const WORDS_BYTES = 1200;

type Heading = Pick<ForkReport, "id" | "status" | "cause">;

const isWhole = (status: ForkReport["status"]): boolean => status === "done" || status === "blocked";

/** Over the limit, its middle goes: an opening states the point, and an ending the conclusion. */
function fitSummary(id: string, text: string, limit: number): string {
  const protect = (part: string): string => escapeTags(part, "fork_summary");
  const escaped = protect(text);
  const lines = Math.ceil((SUMMARY_LINES * limit) / SUMMARY_BYTES);
  if (byteLength(escaped) <= limit && escaped.split("\n").length <= lines) return escaped;
  const [half, halfLines] = [Math.floor(limit / 2), Math.max(1, Math.floor(lines / 2))];
  const start = headBytes(escaped, half).split("\n", halfLines).join("\n");
  const end = tailBytes(escaped.slice(start.length), half).split("\n").slice(-halfLines).join("\n");
  // A cut can leave what was harmless looking like a tag.
  return [protect(start), say("summary-cut", { id, bytes: byteLength(text) }), protect(end)].join("\n");
}

export function formatSummary(
  { id, status, text }: Pick<ForkReport, "id" | "status" | "text">,
  limit = SUMMARY_BYTES,
): string {
  const body = [isWhole(status) ? "" : say(text ? "unfinished" : "silent"), fitSummary(id, text, limit)];
  return `<fork_summary>\n${body.filter(Boolean).join("\n")}\n</fork_summary>`;
}

/** A line outside the summary, where no text of a model's may start a line or a tag. */
export function formatFact(line: string): string {
  return escapeTags(headBytes(oneLine(line, FACT_BYTES), FACT_BYTES));
}

const REFUSED_BY: Record<RefusedCall["by"], string> = {
  rule: "denied",
  user: "rejected",
  nobody: "rejected, as nothing could show it to the user",
};

function formatWords({ kind, about = "", text }: UserWords): string {
  return say(`user-${kind}`, { about: oneLine(about), text: elide(text, WORDS_BYTES) });
}

export function listFacts({ id, changes, failedCommands, refusals, userWords, notes }: ForkReport): string[] {
  const labelled = (label: string, items: string[], shown: number): string =>
    items.length > 0 ? `${label}: ${listSome(items, shown)}` : "";
  const failed = failedCommands.map(
    ({ command, exitCode }) => `${oneLine(command)} (${exitCode === null ? "killed" : `exit ${exitCode}`})`,
  );
  const refused = refusals.map(({ description, by }) => `${oneLine(description)} (${REFUSED_BY[by]})`);
  const earlier = userWords.length - LISTED_WORDS;
  return [
    ...(changes ? listChangeFacts(changes) : []),
    labelled("failed commands", failed, 10),
    labelled("refused", refused, 10),
    earlier > 0 ? say("user-earlier", { id, count: earlier }) : "",
    ...userWords.slice(-LISTED_WORDS).map(formatWords),
    ...formatNotes(notes),
  ]
    .filter(Boolean)
    .map(formatFact);
}

function listStatus({ status, cause }: Omit<Heading, "id">): string[] {
  return [`status: ${status}`, ...(cause ? [formatFact(`cause: ${cause}`)] : [])];
}

function formatHeader(heading: Heading): string {
  return [`task_id: ${heading.id}`, ...listStatus(heading)].join("\n");
}

export function formatRunning(id: string, advice: string, notes: string[] = []): string {
  return [formatHeader({ id, status: "running" }), "", advice, ...notes.map(formatFact)].join("\n");
}

function formatReport(report: ForkReport, limit = SUMMARY_BYTES): Answer {
  const { id, task, status, text, model, elapsedMs, usage } = report;
  const facts = listFacts(report);
  const totals = [`model: ${model}`, `time: ${formatDuration(elapsedMs)}`, `cost: ${formatCost(usage)}`];
  const advice = status === "blocked" ? [say("blocked")] : [];
  return {
    failed: isWhole(status) ? undefined : `${status}: ${oneLine(report.cause ?? "")}`,
    content: [formatHeader(report), "", formatSummary(report, limit), ...facts, ...totals, ...advice].join("\n"),
    details: { reports: [{ id, task, facts: [...listStatus(report), ...facts], summary: elide(text, limit) }] },
  };
}

export function formatDispatched(outcome: Dispatched): Answer {
  if (outcome.type === "race") return outcome;
  if (outcome.type === "opinions") return formatOpinions(outcome.opinions);
  if (outcome.type === "ended") return formatReport(outcome.report);
  const { fork, how, notes } = outcome;
  const { id } = fork.session;
  return {
    content: formatRunning(id, say(how === "started" ? "running" : how), formatNotes(notes)),
    details: { reports: [{ id, task: fork.record.task, facts: listStatus({ status: "running" }) }] },
  };
}

function formatOpinion({ outcome }: Opinion, limit: number): Answer {
  if (outcome.type === "ended") return formatReport(outcome.report, limit);
  if (outcome.type === "not-started")
    return { content: listStatus({ ...outcome, status: "failed" }).join("\n"), failed: outcome.cause };
  const header = formatHeader({ id: outcome.fork.session.id, status: "running" });
  return { ...formatDispatched(outcome), content: [header, ...formatNotes(outcome.notes).map(formatFact)].join("\n") };
}

function formatOpinions(opinions: Opinion[]): Answer {
  const limit = Math.floor(ALL_SUMMARIES_BYTES / opinions.length);
  const answers = opinions.map((opinion) => ({ ...formatOpinion(opinion, limit), model: opinion.model }));
  const blocks = answers.map(({ model, content }) => `${say("opinion", { model })}\n${content}`);
  const isRunning = opinions.some(({ outcome }) => outcome.type === "running");
  return {
    content: [...blocks, say(isRunning ? "compare-later" : "compare")].join("\n\n"),
    details: { reports: answers.flatMap(({ details }) => details?.reports ?? []) },
    failed: answers.every(({ failed }) => failed) ? answers[0]?.failed : undefined,
  };
}

export function formatDelivery(report: ForkReport): Pick<Posting, "text" | "details"> {
  const { content, details } = formatReport(report);
  return { text: `${say("delivery", { task: escapeTags(report.task) })}\n\n${content}`, details };
}

export function formatInterruption(fork: ForkView, changes: ForkReport["changes"]): Pick<Posting, "text" | "details"> {
  const { id, task, elapsedMs } = fork;
  const facts = [...listStatus(fork), ...(changes ? listChangeFacts(changes).map(formatFact) : [])];
  const resumable = changes ? say("resumable") : `${say("maybe-changed")} ${say("resumable")}`;
  const paragraphs = [
    say("interrupted", { task: escapeTags(task) }),
    [`task_id: ${id}`, ...facts].join("\n"),
    elapsedMs === 0 ? say("not-resumable") : resumable,
  ];
  return { text: paragraphs.join("\n\n"), details: { reports: [{ id, task, facts }] } };
}
