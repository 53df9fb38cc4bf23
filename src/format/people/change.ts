import type { Merged } from "../../fork/change/actions.ts";
import { listSome, oneLine, plural } from "../../util/text.ts";
import { describeWarning } from "./warnings.ts";

export function formatMerged({ id, task, action, paths, unknown, unkept, warnings }: Merged): string {
  const name = `"${oneLine(task, 60)}"`;
  const isUndo = action === "undo";
  const lines = [
    paths.length > 0
      ? `${isUndo ? "Undid" : "Put back"} the change of ${name}. ${plural(paths.length, "file")} changed: ${listSome(paths, 20)}`
      : `Nothing was changed: your files ${isUndo ? "hold" : "lack"} no change of ${name}.`,
    unknown.length > 0 &&
      `Left alone, as someone else may have written them: ${listSome(unknown, 20)}. Name one to include it.`,
    unkept.length > 0 && `No earlier content is kept of ${listSome(unkept, 20)}.`,
    ...warnings.map(describeWarning),
    isUndo && paths.length > 0 && `To take this undo back: /forks apply ${id}`,
  ];
  return lines.flatMap((line) => (line ? oneLine(line, 3000) : [])).join("\n");
}
