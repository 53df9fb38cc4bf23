import resultText from "../../../prompts/results.md" with { type: "text" };
import type { Usage } from "../../host/types.ts";
import { loadPhrases } from "../../util/prompts.ts";
import { escapeTags } from "../../util/tags.ts";
import { byteLength, formatDuration, headBytes, listSome, oneLine, plural } from "../../util/text.ts";
import type { Status } from "../store/record.ts";
import { formatCost, formatUsage } from "../view.ts";

const say = loadPhrases(resultText);

export interface ForkReport {
  id: string;
  status: Status;
  cause?: string;
  /** The final message, or for any other ending the last thing it said. */
  text: string;
  providerFailed: boolean;
  changes?: { paths: string[]; incomplete?: string };
  failedCommands: string[];
  refusals: string[];
  notes: string[];
  model: string;
  elapsedMs: number;
  usage: Usage;
}

// With the lines below it, this stays inside the host's limit of 50 KB and 2,000 lines.
const SUMMARY_BYTES = 20_000;
const SUMMARY_LINES = 1000;
const FACT_BYTES = 4000;

export function formatSummary(
  { id, status, text }: Pick<ForkReport, "id" | "status" | "text">,
  limit = SUMMARY_BYTES,
): string {
  const escaped = escapeTags(text);
  const lines = Math.ceil((SUMMARY_LINES * limit) / SUMMARY_BYTES);
  const kept = headBytes(escaped, limit).split("\n", lines).join("\n");
  const body = [
    status === "done" ? "" : say(text ? "unfinished" : "silent"),
    kept,
    kept.length < escaped.length ? say("summary-cut", { id, bytes: byteLength(text) }) : "",
  ];
  return `<fork_summary>\n${body.filter(Boolean).join("\n")}\n</fork_summary>`;
}

/** A line outside the summary, where no text of a model's may start a line or a tag. */
export function formatFact(line: string): string {
  return escapeTags(headBytes(oneLine(line, FACT_BYTES), FACT_BYTES));
}

export function listFacts({ changes, failedCommands, refusals, notes }: ForkReport): string[] {
  const labelled = (label: string, items: string[], shown: number): string =>
    items.length > 0 ? `${label}: ${listSome(items, shown)}` : "";
  const changed = changes && (labelled("files changed", changes.paths, 50) || "files changed: none");
  return [
    changed && changes.incomplete ? `${changed} (may be incomplete: ${changes.incomplete})` : (changed ?? ""),
    labelled("failed commands", failedCommands, 10),
    labelled("refused", refusals, 10),
    ...notes,
  ]
    .filter(Boolean)
    .map(formatFact);
}

export function formatHeader({ id, status, cause }: Pick<ForkReport, "id" | "status" | "cause">): string {
  return [`task_id: ${id}`, `status: ${status}`, ...(cause ? [formatFact(`cause: ${cause}`)] : [])].join("\n");
}

export function formatRunning(id: string, advice: string, notes: string[] = []): string {
  return [formatHeader({ id, status: "running" }), "", advice, ...notes.map(formatFact)].join("\n");
}

/** What the user sees in the chat as a background result arrives. */
export function formatEndingLine(task: string, { status, changes, elapsedMs, usage }: ForkReport): string {
  const changed = changes?.paths.length ? [`${plural(changes.paths.length, "file")} changed`] : [];
  const heading = `Fork ${status.replace("_", " ")}: ${oneLine(task, 80)}`;
  return [heading, ...changed, formatDuration(elapsedMs), formatUsage(usage)].join(" · ");
}

/** For a chat other than the fork's own parent, which may be on another provider. */
export async function redactReport(report: ForkReport): Promise<ForkReport> {
  const { redact } = await import("../../context/redact/index.ts");
  const each = (lines: string[]): Promise<string[]> => Promise.all(lines.map((line) => redact(line)));
  return {
    ...report,
    text: await redact(report.text),
    cause: report.cause && (await redact(report.cause)),
    failedCommands: await each(report.failedCommands),
    refusals: await each(report.refusals),
    notes: await each(report.notes),
  };
}

export function formatReport(report: ForkReport): string {
  const { model, elapsedMs, usage } = report;
  const totals = [`model: ${model}`, `time: ${formatDuration(elapsedMs)}`, `cost: ${formatCost(usage)}`];
  return [formatHeader(report), "", formatSummary(report), ...listFacts(report), ...totals].join("\n");
}
