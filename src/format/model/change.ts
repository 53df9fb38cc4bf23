// A plain fork's change, as its parent reads it.
import changeText from "../../../prompts/change.md" with { type: "text" };
import type { LeftOut, Merged } from "../../fork/change/actions.ts";
import type { OwnChanges } from "../../fork/change/finish.ts";
import { loadPhrases } from "../../util/prompts.ts";
import { escapeTags } from "../../util/tags.ts";
import { listSome, oneLine, plural } from "../../util/text.ts";
import { describeWarning } from "../people/warnings.ts";

const say = loadPhrases(changeText);

export function listLeftOut(leftOut: Partial<LeftOut>): string[] {
  return (["unknown", "unkept"] as const).flatMap((kind) =>
    leftOut[kind]?.length ? oneLine(say(kind, { files: listSome(leftOut[kind], 20) }), 3000) : [],
  );
}

/** Lines for its result. */
export function listChangeFacts(changes: OwnChanges): string[] {
  const { paths, incomplete } = changes;
  const changed = say("changed", { files: listSome(paths, 50) || "none" });
  return [incomplete ? `${changed} ${say("incomplete", { cause: incomplete })}` : changed, ...listLeftOut(changes)];
}

export function formatMerged(merged: Merged): string {
  const { id, action, paths, warnings } = merged;
  const files = `${plural(paths.length, "file")} changed: ${listSome(paths, 20)}`;
  const lines = [
    paths.length > 0 ? say(action, { id, files }) : say(`nothing-to-${action}`, { id }),
    ...listLeftOut(merged),
    ...warnings.map((warning) => `warning: ${describeWarning(warning)}`),
    ...(action === "undo" && paths.length > 0 ? [say("way-back")] : []),
  ];
  return escapeTags(lines.map((line) => oneLine(line, 3000)).join("\n"));
}
