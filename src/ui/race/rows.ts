// What the review screen says about a race, above the diff.
import { formatUsage } from "../../fork/view.ts";
import { joinFacts } from "../../format/people/fork.ts";
import {
  countAttempts,
  describeChangeSize,
  describeCulprits,
  describeDoubt,
  describeNoTests,
  describeTest,
  KIND_TITLES,
  listTreeChanges,
  nameChangedFiles,
  orderAttempts,
} from "../../format/people/race.ts";
import { describeReasons } from "../../format/people/race-verdict.ts";
import { listDoubts } from "../../race/doubts.ts";
import {
  hasChanges,
  hasWork,
  isSingle,
  listUnticked,
  type Race,
  type RankedRecord,
  type TestRun,
  type Work,
  type WorkID,
  wholeOf,
} from "../../race/record.ts";
import { formatDuration, oneLine, plural } from "../../util/text.ts";
import { formatFigures, isRunning } from "../fork-lines.ts";
import { indent, type Line, line, muted, pad, paragraph, type Span, span, spread, strong } from "../lines.ts";
import { drawMeasure } from "./evidence.ts";
import { asAttempt, countProgress, drawBase, labelWork, type Scene, standingOfWork, usageOf } from "./lines.ts";

const NAMED_FILES = 4;
const EXCERPT_LINES = 8;
const MODEL_COLUMNS = 28;
const INSET = "    ";

/** A split has none. */
const verdictOf = (race: Race): Partial<RankedRecord> => (race.kind === "split" ? {} : race);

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

export function drawHeading(scene: Scene, width: number): Line[] {
  const { race } = scene;
  const { running, baseTest } = race;
  const { goal, baseMeasure } = verdictOf(race);
  const title = line(strong(`${KIND_TITLES[race.kind]}  `, "accent"), strong(race.task));
  const counts = running ? countProgress(scene) : countAttempts(race).replaceAll("_", " ");
  const progress = joinFacts([!isSingle(race) && counts, !running && formatDuration(race.elapsedMs)]);
  const base = baseTest && `tests on the base: ${describeTest(baseTest)}`;
  const tone = baseTest && baseTest.result !== "passed" ? "warning" : "muted";
  const measured = goal ? [line(muted(`Measure, ${goal.better} is better: `), goal.command)] : [];
  return [
    spread(title, line(muted(race.id)), width),
    ...paragraph(joinFacts([progress, formatUsage(usageOf(scene)), base]), width, tone, 2),
    ...drawBase(scene),
    ...measured,
    ...drawMeasure(race, baseMeasure, width - 2 - INSET.length).map((row) => indent(row, muted("base  "))),
  ];
}

function label(race: Race, attempt: Work): string {
  const ticked = isPartTicked(race, attempt);
  const box =
    race.kind !== "split" || attempt.number === "whole" ? "" : ticked === undefined ? "    " : ticked ? "[x] " : "[ ] ";
  return box + labelWork(attempt.number);
}

/** The first line of each of `listRows`, in columns. */
function drawFigures(scene: Scene, width: number): Line[] {
  const { race } = scene;
  const isSplit = race.kind === "split";
  const isCramped = width < 70;
  const rows = listRows(race).map((attempt) => {
    const standing = standingOfWork(scene, attempt);
    const { number } = attempt;
    const { model = "", approach = "", score } = asAttempt(attempt) ?? {};
    const about = attempt.number === "whole" ? plural(attempt.merged.length, "part") : isSplit ? approach : model;
    const cells = [
      ...(isSingle(race)
        ? []
        : [strong(label(race, attempt), verdictOf(race).decision?.recommended === number ? "accent" : "text")]),
      ...(isCramped && !isSplit
        ? []
        : [span(oneLine(about, Math.min(MODEL_COLUMNS, Math.floor(width / (isSplit ? 3.5 : 5)))))]),
      span(`${standing.mark.text} ${standing.state.text}`, standing.mark.tone),
    ];
    const size = !isRunning(attempt) && hasChanges(attempt) && describeChangeSize(attempt);
    return { cells, size, score, figures: formatFigures(standing) };
  });
  const widest = (texts: (string | undefined)[]): number =>
    Math.max(...texts.map((text) => Bun.stringWidth(text ?? ""))) + 2;
  const figureColumns = widest(rows.map(({ figures }) => figures));
  return rows.map(({ cells, size, score, figures }) => {
    const left = cells.map((cell, at) => ({
      ...cell,
      text: pad(cell.text, widest(rows.map((row) => row.cells[at]?.text))),
    }));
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
  const badges = listBadges(race, attempt);
  const isTerse = !isSelected && (isTight || (race.kind === "split" && attempt.number !== "whole"));
  const culprit = attempt.number === "whole" && describeCulprits(attempt);
  const doubts =
    activity || !hasWork(attempt)
      ? []
      : [
          ...(culprit ? [culprit] : []),
          ...listDoubts(race, attempt).map((doubt) => describeDoubt(race, attempt, doubt)),
        ];
  const rows = [
    isTerse
      ? line(...badges)
      : line(...badges, approach && `${oneLine(approach, 60)}  `, muted(nameChangedFiles(attempt, NAMED_FILES))),
    line(step ?? cause ?? output),
    ...drawMeasure(race, measure, width),
    ...doubts.flatMap((doubt) => paragraph(`! ${doubt}`, width, "warning", isSelected ? 2 : 1)),
    isTerse ? line() : line(reason && muted("judge: "), reason),
  ];
  return rows.filter(({ spans }) => spans.some(({ text }) => text));
}

/** The lines of each of `listRows`. Where room is tight, and of a split's many parts, only the selected one says all. */
export function drawRows(scene: Scene, width: number, selected?: WorkID, isTight = false): Line[][] {
  const figures = drawFigures(scene, width);
  return listRows(scene.race).map((attempt, index) => [
    ...figures.slice(index, index + 1),
    ...drawBeneath(scene, attempt, width - INSET.length, attempt.number === selected, isTight).map((row) =>
      indent(row, INSET),
    ),
  ]);
}

export function drawVerdict(race: Race, width: number): Line[] {
  const { confidence, noneGood } = verdictOf(race).decision ?? {};
  const doubt = race.kind !== "split" && describeReasons(race);
  const parts = confidence && [
    `judge's lead ${confidence.qualitySpread.toFixed(2)}`,
    confidence.testPassRatio === 1 ? "tests 1.00" : "no test evidence",
    `judge's agreement ${confidence.internalConsistency.toFixed(2)}`,
  ];
  const total = confidence && strong(`Confidence ${confidence.total.toFixed(2)}`, doubt ? "warning" : "success");
  const isOpen = !race.running && race.applies.length === 0;
  return [
    ...(parts ? [line(total, muted(`  ${parts.join(" · ")}`))] : []),
    ...(noneGood && isOpen
      ? [
          line(
            strong(isSingle(race) ? "Its change is not good. " : "No attempt is good. ", "warning"),
            strong("r"),
            " refines the selected one.",
          ),
        ]
      : []),
    ...(doubt && isOpen && !noneGood ? paragraph(`Your call: ${doubt}`, width, "warning", 2) : []),
    ...paragraph(race.testCommand || race.running ? "" : describeNoTests(race), width, "muted", 2),
    ...listTreeChanges(race)
      .slice(-2)
      .flatMap((change) => paragraph(change, width, "warning", 3)),
    ...race.notes.slice(-2).map((note) => line(span(note, "warning"))),
  ];
}

export const hasFailed = (test: TestRun | undefined): test is TestRun => test !== undefined && test.result !== "passed";

/** What the user can do about a failure, what failed, and the start of its own account. The end is cut first. */
export function drawGlance({ baseTest }: Race, work: Work, width: number): Line[] {
  const { test } = work;
  const summary = asAttempt(work)?.summary ?? "";
  const hints = [...new Set([...(test?.hints ?? []), ...(baseTest?.hints ?? [])])];
  const said = paragraph(test?.excerpt ?? test?.output ?? "", width - 2, "muted");
  const excerpt = (test?.excerpt ? said.slice(0, EXCERPT_LINES) : said.slice(-EXCERPT_LINES)).map((row) =>
    indent(row, "  "),
  );
  return [
    ...(hasFailed(test) ? [line(span(`Tests ${describeTest(test, baseTest)}`, "error"))] : []),
    ...hints.flatMap((hint) => paragraph(`hint: ${hint}`, width, "accent", 3)),
    ...(hasFailed(test) ? excerpt : []),
    ...paragraph(summary && `Its summary: ${oneLine(summary, 600)}`, width, "muted", 2),
  ];
}
