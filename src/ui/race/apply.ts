// An apply from the review: its confirmation, and what is offered when it conflicts.
import { describeApplies, describeChangeSize, describeDoubt } from "../../format/people/race.ts";
import { describeOutcome } from "../../format/people/race-outcome.ts";
import { wrap } from "../../panes/viewer/wrap.ts";
import type { RaceOutcome } from "../../race/actions/outcome.ts";
import { nameWork } from "../../race/record.ts";
import { Refusal } from "../../util/errors.ts";
import { listSome, plural } from "../../util/text.ts";
import { CANCEL } from "../dialogs.ts";
import { BLANK, type Line, line, paragraph, sections, span, strong } from "../lines.ts";
import { type Action, showMenu } from "../menu.ts";
import type { Reply } from "../review/perform.ts";
import { asAttempt } from "./lines.ts";
import type { Reviewing } from "./review.ts";
import { type ChosenFiles, chooseFiles, listTicks, listWays, type Way } from "./ticks.ts";

type Conflict = Extract<RaceOutcome, { action: "conflict" }>;

const NAMED_FILES = 12;
const MARKER = /^(?:<{7}|={7}|\|{7}|>{7})/;

function showConflict({ ui }: Reviewing, { message, hunks }: Conflict, refine: () => void): void {
  const drawHunk = ({ path, text }: Conflict["hunks"][number], width: number): Line[] => [
    line(strong(path)),
    ...wrap(text, width).map((row) => line(span(row, MARKER.test(row) ? "warning" : "text"))),
  ];
  showMenu(ui.terminal, {
    title: "It conflicts with your files",
    body: (width) => sections(paragraph(message, width), ...hunks.map((hunk) => drawHunk(hunk, width))),
    actions: { r: { label: "refine: a new fork merges the two", run: refine }, n: { label: "leave it", run() {} } },
  });
}

async function apply(reviewing: Reviewing, way: Way, chosen: ChosenFiles, refine: () => void): Promise<Reply> {
  const { ui, one } = reviewing;
  const some = chosen.isWhole ? {} : { files: chosen.paths, keepUserWork: chosen.lost.length === 0 };
  const outcome = await ui.terminal.call("apply", { ...one, ...some, swap: way === "swap" });
  if (outcome.action === "apply") reviewing.resetTicks();
  if (outcome.action !== "conflict") return describeOutcome(outcome);
  showConflict(reviewing, outcome, refine);
  return { text: "Nothing was applied: it conflicts with your files.", level: "error" };
}

function describeWay({ race, attempt }: Reviewing, way: Way, { paths, isWhole }: ChosenFiles): string {
  const what = `${isWhole ? describeChangeSize(attempt) : plural(paths.length, "ticked file")}: ${listSome(paths, NAMED_FILES)}`;
  if (way === "apply") return what;
  const unless = asAttempt(attempt)?.refines === undefined ? "" : " unless it was built on that";
  return way === "swap"
    ? `Swap: takes back ${describeApplies(race)}${unless}, and brings ${what}`
    : `Add: keeps ${describeApplies(race)}, and brings ${what}`;
}

export async function askApply(reviewing: Reviewing, refine: () => void): Promise<undefined> {
  const { ui, race, attempt, one, perform } = reviewing;
  const [files, warnings] = await Promise.all([
    ui.terminal.call("changedFiles", one),
    ui.terminal.call("previewApply", one),
  ]);
  const selectFor = (way: Way): ChosenFiles =>
    chooseFiles(listTicks(race, attempt, files, reviewing.choices, way === "swap"));
  const ways = listWays(race, attempt, selectFor("add")).filter((way) => selectFor(way).paths.length > 0);
  const [first, second] = ways;
  if (!first) throw new Refusal("No file is ticked. Space ticks the one on screen.", "invalid");
  const lost = [...new Set(ways.flatMap((way) => selectFor(way).lost))];
  const isMixed = attempt.test && (!selectFor(first).isWhole || first === "add");
  // That such work is kept is no longer so.
  const doubts = warnings.filter(({ kind }) => lost.length === 0 || kind !== "takes-away");
  const cautions = [
    ...doubts.map((doubt) => describeDoubt(race, attempt, doubt)),
    ...(isMixed ? ["its tests ran on its own whole change, not on this choice of files"] : []),
  ];
  const loss = `This takes away your uncommitted work in ${lost.join(", ")}.`;
  const name = nameWork(race, attempt.number);
  const toAction = (way: Way): Action => ({
    label: way,
    run: () => perform("Applying…", () => apply(reviewing, way, selectFor(way), refine)),
  });
  showMenu(ui.terminal, {
    title: first === "swap" ? `Swap what is applied for ${name}?` : `Apply ${name} to your files?`,
    body: (width) => [
      ...paragraph(lost.length > 0 && loss, width, "error"),
      ...cautions.flatMap((caution) => paragraph(`Careful: ${caution.replace(/\.?$/, ".")}`, width, "warning")),
      ...ways.flatMap((way) => paragraph(describeWay(reviewing, way, selectFor(way)), width)),
      BLANK,
      ...paragraph("It is merged with your files as they are now. A conflict changes nothing.", width, "muted"),
    ],
    actions: {
      // Enter is too easily pressed for what takes the user's work away.
      [lost.length > 0 ? "y" : "return"]: toAction(first),
      ...(second && { [second === "swap" ? "s" : "a"]: toAction(second) }),
      n: CANCEL,
    },
  });
}
