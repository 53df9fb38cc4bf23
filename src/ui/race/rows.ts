// The rows of a race's review: one for each attempt, and one for a split's whole.
import {
  describeChangeSize,
  describeCulprits,
  describeDoubt,
  nameChangedFiles,
  orderAttempts,
} from "../../format/people/race.ts";
import { listDoubts } from "../../race/doubts.ts";
import { hasChanges, hasWork, isSingle, listUnticked, type Race, type Work, wholeOf } from "../../race/record.ts";
import { oneLine, plural } from "../../util/text.ts";
import { formatFigures, isRunning } from "../fork-lines.ts";
import { indent, type Line, line, muted, pad, paragraph, type Span, span, spread, stack, strong } from "../lines.ts";
import { drawMeasure, verdictOf } from "./evidence.ts";
import { asAttempt, labelWork, type Scene, standingOfWork } from "./lines.ts";

const NAMED_FILES = 4;
const MODEL_COLUMNS = 28;
export const INSET = "    ";

/** A race's best first. A split's whole, then its parts. */
export function listRows(race: Race): Work[] {
  const whole = wholeOf(race);
  return whole ? [whole, ...race.attempts] : orderAttempts(race);
}

/** Only a part that is in the whole, or was taken out by the user, can be ticked. */
export function isPartTicked(race: Race, { number }: Work): boolean | undefined {
  if (number === "whole") return undefined;
  return wholeOf(race)?.merged.includes(number) ? true : listUnticked(race).includes(number) ? false : undefined;
}

/** Whatever speaks against it. */
export function listCautions(race: Race, work: Work): string[] {
  const culprits = work.number === "whole" && describeCulprits(work);
  return [...(culprits ? [culprits] : []), ...listDoubts(race, work).map((doubt) => describeDoubt(race, work, doubt))];
}

function drawLabel(race: Race, work: Work): Span {
  const isPart = race.kind === "split" && work.number !== "whole";
  const ticked = isPartTicked(race, work);
  const box = !isPart ? "" : ticked === undefined ? "    " : ticked ? "[x] " : "[ ] ";
  return strong(
    box + labelWork(work.number),
    verdictOf(race).decision?.recommended === work.number ? "accent" : "text",
  );
}

/** The first line of each of `listRows`, in columns. */
function drawFigures(scene: Scene, width: number): Line[] {
  const { race } = scene;
  const isSplit = race.kind === "split";
  const aboutColumns = Math.min(MODEL_COLUMNS, Math.floor(width / (isSplit ? 3.5 : 5)));
  const rows = listRows(race).map((attempt) => {
    const standing = standingOfWork(scene, attempt);
    const { model = "", approach = "", score } = asAttempt(attempt) ?? {};
    const about = attempt.number === "whole" ? plural(attempt.merged.length, "part") : isSplit ? approach : model;
    const cells = [
      !isSingle(race) && drawLabel(race, attempt),
      (isSplit || width >= 70) && span(oneLine(about, aboutColumns)),
      span(`${standing.mark.text} ${standing.state.text}`, standing.mark.tone),
    ].filter((cell) => cell !== false);
    const size = !isRunning(attempt) && hasChanges(attempt) && describeChangeSize(attempt);
    return { cells, size, score, figures: formatFigures(standing) };
  });
  const widest = (texts: (string | undefined)[]): number =>
    Math.max(...texts.map((text) => Bun.stringWidth(text ?? ""))) + 2;
  const figureColumns = widest(rows.map(({ figures }) => figures));
  return rows.map(({ cells, size, score, figures }) => {
    const left = cells.map((cell, at) => pad(cell, widest(rows.map((row) => row.cells[at]?.text))));
    const right = line(score !== undefined && strong(`${score}/10`), muted(figures.padStart(figureColumns)));
    return spread(line(...left, size), right, width);
  });
}

function listBadges(race: Race, attempt: Work): Span[] {
  const { applies, attempts, kind } = race;
  const { number, change } = attempt;
  const twins = attempts.filter(
    (one) => kind !== "split" && one !== attempt && hasChanges(one) && one.change?.tree === change?.tree,
  );
  const own = applies.filter((applied) => applied.work === number);
  const some = own.every(({ files }) => files) && new Set(own.flatMap(({ files }) => files ?? [])).size;
  return [
    own.length > 0 && strong(some ? `✓ ${plural(some, "file")} applied  ` : "✓ applied  ", "success"),
    verdictOf(race).decision?.recommended === number && strong("★ recommended  ", "accent"),
    twins.length > 0 && muted(`same as ${twins.map((twin) => `#${twin.number}`).join(", ")}  `),
  ].filter((badge) => badge !== false);
}

function drawBeneath(scene: Scene, attempt: Work, width: number, isSelected: boolean, isTight: boolean): Line[] {
  const { race } = scene;
  const { approach, reason, measure } = asAttempt(attempt) ?? {};
  const { step, cause, output, activity } = standingOfWork(scene, attempt);
  const isTerse = !isSelected && (isTight || (race.kind === "split" && attempt.number !== "whole"));
  const cautions = activity || !hasWork(attempt) ? [] : listCautions(race, attempt);
  const about = isTerse
    ? []
    : [approach && `${oneLine(approach, 60)}  `, muted(nameChangedFiles(attempt, NAMED_FILES))];
  const rows = stack(
    line(...listBadges(race, attempt), ...about),
    line(step ?? cause ?? output),
    drawMeasure(race, measure, width),
    cautions.flatMap((caution) => paragraph(`! ${caution}`, width, "warning", isSelected ? 2 : 1)),
    !isTerse && reason && line(muted("judge: "), reason),
  );
  return rows.filter(({ spans }) => spans.some(({ text }) => text));
}

/** The lines of each of `listRows`. Where room is tight, and of a split's many parts, only the selected one says all. */
export function drawRows(scene: Scene, width: number, selected?: Work, isTight = false): Line[][] {
  const figures = drawFigures(scene, width);
  return listRows(scene.race).map((work, index) => {
    const beneath = drawBeneath(scene, work, width - INSET.length, work.number === selected?.number, isTight);
    return stack(figures[index], ...beneath.map((row) => indent(row, INSET)));
  });
}
