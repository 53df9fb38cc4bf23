import type { FoldChoice, Folded, FoldView } from "../../fold/fold.ts";
import type { PickerChoice } from "../../side/events.ts";
import { plural } from "../../util/text.ts";

const tokens = (count: number): string => `${count.toLocaleString("en-US")} tokens`;
const nameTurns = ({ turns, first }: FoldView): string => `${plural(turns, "turn")}, from "${first}"`;

export function formatFolded(fold: Folded): string {
  const line = `Folded ${nameTurns(fold)}. Each request saves about ${tokens(fold.savedTokens)}. /unfold takes it back.`;
  const warning = "OpenCode goes by the size of its last request, so it may still compact the folded chat.";
  return fold.mayStillCompact ? `${line}\n${warning}` : line;
}

export function formatUnfolded(fold: FoldView): string {
  return `Unfolded ${nameTurns(fold)}. Each request grows by about ${tokens(fold.savedTokens)}.`;
}

export function formatChoice(choice: FoldChoice): PickerChoice {
  const total = choice.turns > 1 ? ` · ${tokens(choice.totalTokens)} from here` : "";
  return {
    label: `${choice.isFolded ? "(folded) " : ""}${choice.first}`,
    detail: tokens(choice.tokens) + total,
    text: String(choice.turns),
  };
}
