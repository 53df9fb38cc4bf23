// An apply from the review: its confirmation, and what is offered when it conflicts.
import { describeApplies, describeChangeSize, describeDoubt } from "../../format/people/race.ts";
import { describeOutcome } from "../../format/people/race-outcome.ts";
import { asAttempt, nameWork } from "../../race/record.ts";
import { Refusal } from "../../util/errors.ts";
import { listSome, plural } from "../../util/text.ts";
import { wrap } from "../../util/wrap.ts";
import { CANCEL } from "../dialogs.ts";
import { BLANK, type Line, paragraph, sections, span, strong } from "../lines.ts";
import { type MenuAction, showMenu } from "../menu.ts";
import { NONE_TICKED, type Reply } from "../review/subject.ts";
import type { Target } from "./review.ts";
import { type ChosenFiles, chooseFiles, listTicks, listWays, type Way } from "./ticks.ts";

const NAMED_FILES = 12;
const MARKER = /^(?:<{7}|={7}|\|{7}|>{7})/;

function drawHunk({ path, text }: { path: string; text: string }, width: number): Line[] {
  return [strong(path), ...wrap(text, width).map((row) => span(row, MARKER.test(row) ? "warning" : "text"))];
}

async function apply(
  { ui, review, work, address }: Target,
  way: Way,
  chosen: ChosenFiles,
  refine: MenuAction,
): Promise<Reply> {
  const some = chosen.isWhole ? {} : { files: chosen.paths, keepUserWork: chosen.lost.length === 0 };
  const outcome = await ui.call("apply", { ...address, ...some, swap: way === "swap" });
  if (outcome.action === "apply") review.resetTicks(work.number);
  if (outcome.action !== "conflict") return describeOutcome(outcome);
  showMenu(ui, {
    title: "It conflicts with your files",
    body: (width) => sections(paragraph(outcome.message, width), ...outcome.hunks.map((one) => drawHunk(one, width))),
    actions: { r: { ...refine, label: "refine: a new fork merges the two" }, n: { ...CANCEL, label: "leave it" } },
  });
  return { text: "Nothing was applied: it conflicts with your files.", level: "error" };
}

function describeWay({ race, work }: Target, way: Way, { paths, isWhole }: ChosenFiles): string {
  const what = `${isWhole ? describeChangeSize(work) : plural(paths.length, "ticked file")}: ${listSome(paths, NAMED_FILES)}`;
  if (way === "apply") return what;
  if (way === "add") return `Add: keeps ${describeApplies(race)}, and brings ${what}`;
  const unless = asAttempt(work)?.refines === undefined ? "" : " unless it was built on that";
  return `Swap: takes back ${describeApplies(race)}${unless}, and brings ${what}`;
}

export async function askApply(target: Target, refine: MenuAction): Promise<undefined> {
  const { ui, review, race, work, address, choices } = target;
  const [files, doubts] = await Promise.all([ui.call("changedFiles", address), ui.call("previewApply", address)]);
  const chooseFor = (way: Way): ChosenFiles => chooseFiles(listTicks(race, work, files, choices, way === "swap"));
  const ways = listWays(race, work, chooseFor("add")).filter((way) => chooseFor(way).paths.length > 0);
  const [first, second] = ways;
  if (!first) throw new Refusal(NONE_TICKED, "invalid");
  const lost = [...new Set(ways.flatMap((way) => chooseFor(way).lost))];
  // One doubt says that uncommitted work is kept, which is not so once the user has ticked its loss.
  const standing = doubts.filter(({ kind }) => lost.length === 0 || kind !== "takes-away");
  const cautions = standing.map((doubt) => describeDoubt(race, work, doubt));
  if (work.test && (!chooseFor(first).isWhole || first === "add"))
    cautions.push("its tests ran on its own whole change, not on this choice of files");
  const name = nameWork(race, work.number);
  const toAction = (way: Way): MenuAction =>
    review.action(way, () => apply(target, way, chooseFor(way), refine), "Applying…");
  showMenu(ui, {
    title: first === "swap" ? `Swap what is applied for ${name}?` : `Apply ${name} to your files?`,
    body: (width) => [
      ...paragraph(lost.length > 0 && `This takes away your uncommitted work in ${lost.join(", ")}.`, width, "error"),
      ...cautions.flatMap((caution) => paragraph(`Careful: ${caution.replace(/\.?$/, ".")}`, width, "warning")),
      ...ways.flatMap((way) => paragraph(describeWay(target, way, chooseFor(way)), width)),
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
