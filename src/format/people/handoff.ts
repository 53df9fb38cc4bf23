// The terminal half loads this too.
import type { FoundChat } from "../../context/transcripts/find.ts";
import type { ExternalResult } from "../../side/external.ts";
import type { Imported, ImportProgress } from "../../side/imported.ts";
import { oneLine, plural } from "../../util/text.ts";

const AGES = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
] as const;

export function formatAge({ changedAt }: FoundChat, now = Date.now()): string {
  const [unit, length] = AGES.find(([, one]) => now - changedAt >= one) ?? [];
  return unit ? `${plural(Math.floor((now - changedAt) / length), unit)} ago` : "just now";
}

export function formatImportProgress(progress: ImportProgress): string {
  if (progress.step === "reading") return `Reading the transcript: ${Math.min(100, Math.floor(progress.share * 100))}%`;
  return `Redacting the transcript: ${plural(progress.messages, "message")}`;
}

export function formatImported({ title, file, skipped, missingRollout }: Imported, label: string): string {
  const lines = [
    `It carries on ${label}'s chat "${oneLine(title, 80)}" (${file}).`,
    skipped > 0 && `Skipped ${plural(skipped, "line")}: damaged, or of an unknown type.`,
    missingRollout &&
      `Its start is missing: it goes on from the Codex rollout ${oneLine(missingRollout)}, which was not found.`,
  ];
  return lines.filter(Boolean).join("\n");
}

export const formatOpened = ({ label }: ExternalResult): string => `Handed off to ${label}, in a new pane.`;

export function formatCopyLead({ cause, label, shell }: Extract<ExternalResult, { status: "copy" }>): string {
  return `${cause ? `No pane opened: ${cause}\n` : ""}Run this${shell ? ` in ${shell}` : ""} to carry on in ${label}:`;
}
