// The changed files of an attempt, with their ticks.
import type { FileChange } from "../../workspace/types.ts";
import { type Line, line, muted, span, strong } from "../lines.ts";
import { labelAttempt } from "../race-lines.ts";
import type { Tick } from "./ticks.ts";

const LOSSES = { only: " ! takes away your uncommitted work", part: " ! your uncommitted work in it is kept" };

export function drawFileName({ path, oldPath, status, added, removed, binary }: FileChange, tick?: Tick): Line {
  const size = binary ? [muted(" binary")] : [span(` +${added}`, "success"), span(` -${removed}`, "error")];
  return line(
    tick && span(tick.ticked ? "[x] " : "[ ] ", "accent"),
    strong(oldPath ? `${oldPath} → ${path}` : path),
    tick?.takesAway && span(LOSSES[tick.takesAway], "warning"),
    tick?.appliedFrom !== undefined && span(` applied from ${labelAttempt(tick.appliedFrom)}`, "success"),
    status !== "modified" && muted(` ${status}`),
    ...size,
  );
}
