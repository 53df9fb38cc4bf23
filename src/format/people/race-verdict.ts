// The verdict in words, for the review screen and for results alike.
import { type Attempt, type RaceRecord, type RankedRecord, verdictOf } from "../../race/record.ts";
import {
  changeFromBase,
  figureOf,
  formatChange,
  formatFigure,
  isClearlyBetter,
  spreadOf,
} from "../../race/verdict/figures.ts";
import type { Decision, Measure, Reason, RivalRun } from "../../race/verdict/record.ts";
import { present } from "../../util/lists.ts";
import { listSome, oneLine, plural } from "../../util/text.ts";
import { describeDoubt } from "./race.ts";
import { describeMeasureProblem } from "./race-notes.ts";

type Measured = Pick<RankedRecord, "goal" | "baseMeasure">;

const RIVAL_RESULTS: Record<RivalRun["result"], string> = {
  passed: "passes",
  failed: "fails",
  not_loaded: "cannot load",
  skipped: "was not run with",
};

function describeConfidence(confidence: NonNullable<Decision["confidence"]>): string {
  const show = (part: keyof typeof confidence): string => confidence[part].toFixed(2);
  // Without tests that part is a half, which is no share of anything.
  const tests = confidence.testPassRatio === 1 ? "test_pass_ratio 1.00" : "no test evidence";
  return `${show("total")} (quality_spread ${show("qualitySpread")}, ${tests}, internal_consistency ${show("internalConsistency")})`;
}

function compareWithBase(measure: Measure, { goal, baseMeasure }: Measured): string {
  const before = figureOf(baseMeasure);
  if (before === undefined || !goal) return "the base has no figure";
  const change = changeFromBase(measure, baseMeasure);
  const isWorse = isClearlyBetter(baseMeasure, measure, goal.better);
  const isTie = !isWorse && !isClearlyBetter(measure, baseMeasure, goal.better);
  const remark = before === figureOf(measure) ? "no change" : isTie ? "within the noise" : isWorse && "worse";
  return [`base ${formatFigure(before)}`, change && formatChange(change), remark].filter(Boolean).join(", ");
}

/** Such as "20 (spread 2 over 5 rounds; base 100, -80%)". Without `race`, it is not compared with the base. */
export function describeMeasure(measure: Measure, race?: Measured): string {
  const { figures, timed, unit, warmUp = 0, problem } = measure;
  const figure = figureOf(measure);
  if (figure === undefined) return `no figure (${problem && describeMeasureProblem(problem)})`;
  const details = [
    timed ? "seconds" : unit,
    `spread ${formatFigure(Number(spreadOf(measure).toPrecision(6)))} over ${plural(figures.length, "round")}`,
    race && compareWithBase(measure, race),
    timed && warmUp > 2 * figure + 1 && `a first run of ${formatFigure(warmUp)} is not counted`,
  ];
  return `${formatFigure(figure)} (${details.filter(Boolean).join("; ")})`;
}

function describeReason(race: RaceRecord, reason: Reason): string {
  const winner = `attempt ${verdictOf(race).decision?.recommended}`;
  const rival = "rival" in reason ? `attempt ${reason.rival}` : "";
  const { value = 0, least = 0 } = "value" in reason ? reason : {};
  if (reason.kind === "failure") return reason.message;
  if (reason.kind === "doubt") return `${winner} is in doubt: ${describeDoubt(race, undefined, reason.doubt)}`;
  return {
    "none-finished": "no attempt finished with a change that fits the tree",
    "none-passes": "no attempt passes the tests",
    "none-tested": "the tests could not run",
    "some-untested": "the tests could not run for every candidate",
    "reach-unknown": "whether the tests reach the change is not known",
    tie: "the judge's scores are a tie",
    "passes-disagree": "the judge's passes disagree on the winner",
    "by-position": "the judge's scores followed the position in which candidates were shown",
    "no-judge": "no judge ran",
    interrupted: "OpenCode ended before the verdict",
    "no-figure": `${winner} has no figure`,
    "no-base-figure": "the base has no figure to compare with",
    "no-better": `${winner} measures no better than the base`,
    "low-confidence": `low confidence: ${value.toFixed(2)}, under ${least}`,
    "low-score": `${winner} scores only ${value} of 10, under race.minScore (${least})`,
    outdone: `${winner} fails the tests of ${rival}, which passes the tests of ${winner}`,
    "unreached-rival": `${rival} may be as good, but the tests do not reach its change`,
  }[reason.kind];
}

/** What speaks against the recommendation, or why there is none. Empty if nothing does. */
export function describeReasons(race: RaceRecord): string {
  return (verdictOf(race).decision?.reasons ?? []).map((reason) => describeReason(race, reason)).join("; ");
}

/** Doubts are the reason only where the winner would otherwise have been applied. */
export function listWhyNotApplied(race: RaceRecord): string[] {
  const { select, recommended } = verdictOf(race).decision ?? {};
  const reasons = describeReasons(race);
  if (!recommended || select === "auto" || select === "vote")
    return [`applied: nothing${reasons && `, because ${reasons}`}`];
  const why = select ? `, because race.select is "${select}", which leaves the choice to the user` : "";
  return present([reasons && `doubts: ${reasons}`, `applied: nothing${why}`]);
}

/** Result lines for an attempt's block. */
export function listAttemptVerdict(race: RankedRecord, { number, score, reason, measure }: Attempt): string[] {
  const cells = Object.entries(RIVAL_RESULTS).flatMap(([result, verb]) => {
    const runs = race.rivals?.filter((run) => run.candidate === number && run.result === result) ?? [];
    const authors = runs.map(({ author }) => author).sort((a, b) => a - b);
    return runs.length > 0 ? `${verb} the tests of attempt ${authors.join(", ")}` : [];
  });
  return present([
    measure && `measure: ${describeMeasure(measure, race)}`,
    cells.length > 0 && `rivals' tests: ${cells.join("; ")}`,
    score !== undefined && `judge: ${score}/10, ${reason}`,
  ]);
}

/** Result lines for the race as a whole. */
export function listRaceVerdict(race: RaceRecord): string[] {
  const { decision, goal, baseMeasure, rivals = [] } = verdictOf(race);
  const skipped = rivals.filter(({ result }) => result === "skipped");
  const why = listSome([...new Set(skipped.flatMap(({ detail }) => detail ?? []))], 3);
  return present([
    goal && `measured by: ${oneLine(goal.command)} (${goal.better} is better)`,
    baseMeasure && `measure on the base: ${describeMeasure(baseMeasure)}`,
    skipped.length > 0 && `rivals' tests skipped: ${skipped.length} of ${plural(rivals.length, "run")}: ${why}`,
    decision && `recommended: ${decision.recommended ? `attempt ${decision.recommended}` : "none"}`,
    decision?.confidence && `confidence: ${describeConfidence(decision.confidence)}`,
    decision?.noneGood && `verdict: no candidate is good${decision.recommended ? " enough to merge" : ""}`,
  ]);
}
