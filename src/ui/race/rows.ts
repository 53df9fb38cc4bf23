// The rows of a race's review: one for each attempt, and one for a split's whole.
import * as words from "../../format/people/race.ts";
import { listDoubts } from "../../race/doubts.ts";
import type { Race, Work } from "../../race/record.ts";
import { asAttempt, hasChanges, hasWork, isSingle, listUnticked, verdictOf, wholeOf } from "../../race/record.ts";
import { oneLine, plural } from "../../util/text.ts";
import { drawDetail, formatFigures, isRunning } from "../fork-lines.ts";
import { indent, type Line, line, muted, pad, paragraph, span, spread, stack, strong, widthOf } from "../lines.ts";
import { drawMeasure } from "./evidence.ts";
import { labelWork, type RaceView, standingOfWork } from "./lines.ts";

const NAMED_FILES = 4;
const MODEL_COLUMNS = 28;
export const INSET = "    ";

/** A race's best first. A split's whole, then its parts. */
export function listRows(race: Race): Work[] {
  const whole = wholeOf(race);
  return whole ? [whole, ...race.attempts] : words.orderAttempts(race);
}

/** Only a part that is in the whole, or was taken out by the user, can be ticked. */
export function tickBoxOf(race: Race, { number }: Work): "[x]" | "[ ]" | undefined {
  if (number === "whole") return undefined;
  if (wholeOf(race)?.merged.includes(number)) return "[x]";
  return listUnticked(race).includes(number) ? "[ ]" : undefined;
}

/** Whatever speaks against it. */
export function listCautions(race: Race, work: Work): string[] {
  const culprits = work.number === "whole" && words.describeCulprits(work);
  const doubts = listDoubts(race, work).map((doubt) => words.describeDoubt(race, work, doubt));
  return culprits ? [culprits, ...doubts] : doubts;
}

const isRecommended = (race: Race, { number }: Work): boolean => verdictOf(race).decision?.recommended === number;
const isPart = (race: Race, { number }: Work): boolean => race.kind === "split" && number !== "whole";

/** The first line of each of `listRows`, in columns. */
function drawFigures(race: RaceView, width: number): Line[] {
  const isSplit = race.kind === "split";
  const aboutColumns = Math.min(MODEL_COLUMNS, Math.floor(width / (isSplit ? 3.5 : 5)));
  const rows = listRows(race).map((work) => {
    const standing = standingOfWork(race, work);
    const { model, approach, score } = asAttempt(work) ?? {};
    const about = work.number === "whole" ? plural(work.merged.length, "part") : isSplit ? approach : model;
    const box = isPart(race, work) ? `${tickBoxOf(race, work) ?? "   "} ` : "";
    const cells = stack(
      !isSingle(race) && strong(box + labelWork(work.number), isRecommended(race, work) ? "accent" : "text"),
      (isSplit || width >= 70) && span(oneLine(about ?? "", aboutColumns)),
      span(`${standing.mark} ${standing.state}`, standing.tone),
    );
    const size = !isRunning(work) && hasChanges(work) && words.describeChangeSize(work);
    return { cells, size, score, figures: formatFigures(standing) };
  });
  const columnsOf = (at: number): number => Math.max(...rows.map(({ cells }) => widthOf(line(cells[at])))) + 2;
  const figureColumns = Math.max(...rows.map(({ figures }) => figures.length)) + 2;
  return rows.map(({ cells, size, score, figures }) => {
    const right = line(score !== undefined && strong(`${score}/10`), muted(figures.padStart(figureColumns)));
    return spread(line(...cells.map((cell, at) => pad(cell, columnsOf(at))), size), right, width);
  });
}

function drawBadges(race: Race, work: Work): Line {
  const rivals = race.kind === "split" ? [] : race.attempts.filter((one) => one !== work);
  const twins = rivals.filter((one) => hasChanges(one) && one.change?.tree === work.change?.tree);
  const own = race.applies.filter((applied) => applied.work === work.number);
  const some = own.every(({ files }) => files) && new Set(own.flatMap(({ files }) => files ?? [])).size;
  return line(
    own.length > 0 && strong(some ? `✓ ${plural(some, "file")} applied  ` : "✓ applied  ", "success"),
    isRecommended(race, work) && strong("★ recommended  ", "accent"),
    twins.length > 0 && muted(`same as ${twins.map(({ number }) => `#${number}`).join(", ")}  `),
  );
}

/** The lines of each of `listRows`. Where room is tight, and of a split's many parts, only the selected one says all. */
export function drawRows(race: RaceView, width: number, selected?: Work, isTight = false): Line[][] {
  const figures = drawFigures(race, width);
  return listRows(race).map((work, index) => {
    const { approach, reason, measure } = asAttempt(work) ?? {};
    const standing = standingOfWork(race, work);
    const isSelected = work.number === selected?.number;
    const saysAll = isSelected || !(isTight || isPart(race, work));
    const cautions = standing.activity || !hasWork(work) ? [] : listCautions(race, work);
    const about = line(approach && `${oneLine(approach, 60)}  `, muted(words.nameChangedFiles(work, NAMED_FILES)));
    const beneath = stack(
      line(drawBadges(race, work), saysAll && about),
      drawDetail(standing),
      drawMeasure(race, measure, width - INSET.length),
      ...cautions.map((caution) => paragraph(`! ${caution}`, width - INSET.length, "warning", isSelected ? 2 : 1)),
      saysAll && reason && line(muted("judge: "), reason),
    );
    return stack(figures[index], indent(beneath.filter(widthOf), INSET));
  });
}
