// The wording here is OpenCode's, not ours: it must match its read tool byte for byte.
import hostText from "../../../prompts/host.md" with { type: "text" };
import { loadPhrases } from "../../util/prompts.ts";
import type { FileRead } from "../types.ts";

const say = loadPhrases(hostText);

function formatOutput({ kind, lines, firstLine, cut, input: { filePath } }: FileRead): string {
  const unit = kind === "file" ? "lines" : "entries";
  const next = firstLine + lines.length;
  const range = lines.length === 0 ? `0 ${unit}` : `${unit} ${firstLine}-${next - 1}`;
  const body =
    kind === "file"
      ? lines.map((line, index) => `${firstLine + index}: ${line}`)
      : lines.toSorted((a, b) => Number(b.endsWith("/")) - Number(a.endsWith("/")));
  const footer = cut ? [`[Output truncated. Continue reading with offset: ${next}]`] : [];
  return [`Read ${kind} ${filePath}, ${range}`, ...body, ...footer].join("\n");
}

/** An attached file would make the host do the reading, past the user's `read` rules. */
export function formatRead(read: FileRead): string {
  const { filePath: path, ...range } = read.input;
  // Only a call with an offset or a limit strips CR and stops at 2,000 lines.
  const call = say("read-call", { input: JSON.stringify({ path, offset: 1, ...range }) });
  return `${call}\n${formatOutput(read)}${read.instructions ? `\n\n${read.instructions}` : ""}`;
}
