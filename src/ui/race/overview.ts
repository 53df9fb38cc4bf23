// The upper part of the review screen, fitted into the room that there is.
import { hasWork, type Work, type WorkID } from "../../race/record.ts";
import { BLANK, drawRule, type Line, markItem, scrollItems } from "../lines.ts";
import { drawRivals, drawRivalsOf } from "./evidence.ts";
import type { Scene } from "./lines.ts";
import { drawGlance, drawHeading, drawRows, drawVerdict, hasFailed, listRows } from "./rows.ts";

/** Kept for the start of the diff, or for why the tests failed. */
const PREVIEW_LINES = 4;
const FEWEST_LIST_LINES = 3;

export function drawOverview(
  scene: Scene,
  selected: Work,
  { width, height }: { width: number; height: number },
  choose: (id: WorkID) => void,
): Line[] {
  const { race } = scene;
  const rows = listRows(race);
  const position = rows.findIndex(({ number }) => number === selected.number);
  const drawItems = (isTight: boolean): Line[][] =>
    drawRows(scene, width - 2, selected.number, isTight).map((lines, index) =>
      markItem(lines, index === position, () => choose(rows[index]?.number ?? selected.number)),
    );
  const [heading, verdict, table] = [drawHeading(scene, width), drawVerdict(race, width), drawRivals(race, width)];
  const room = height - heading.length - verdict.length - 3;
  const full = drawItems(false);
  const spare = room - full.flat().length - PREVIEW_LINES;
  const rivals = table.length <= spare ? table : drawRivalsOf(race, selected);
  // Seeing every attempt matters more than the start of a diff, but not more than why the tests failed.
  const listRoom = room - rivals.length - (hasFailed(selected.test) ? PREVIEW_LINES : 1);
  const items = rivals.length <= spare ? full : drawItems(true);
  const list = scrollItems(items, position, Math.max(listRoom, FEWEST_LIST_LINES));
  const below = [...rivals, ...verdict];
  const upper = [...heading, BLANK, ...list, ...(below.length > 0 ? [BLANK, ...below] : []), drawRule(width)];
  // Where room is short, why the tests failed says more than the start of the diff. Its file's name always shows.
  const kept = !hasWork(selected) ? 0 : hasFailed(selected.test) ? 1 : PREVIEW_LINES;
  return [...upper, ...drawGlance(race, selected, width).slice(0, Math.max(0, height - upper.length - kept))].slice(
    0,
    Math.max(1, height),
  );
}
