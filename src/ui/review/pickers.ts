// The review's lists: of files, and of attempts to compare with.
import type { Attempt } from "../../race/record.ts";
import { showMenu } from "../menu.ts";
import type { Scene } from "../race-lines.ts";
import type { Terminal } from "../terminal.ts";
import type { Diff } from "./diff.ts";
import { drawFileName } from "./files.ts";
import { drawRows, listRows } from "./rows.ts";
import type { Tick } from "./ticks.ts";

export function pickRival(
  terminal: Terminal,
  scene: () => Scene,
  { number }: Attempt,
  rivals: Attempt[],
  pick: (number: number) => void,
): void {
  const [only, second] = rivals;
  if (only && !second) {
    pick(only.number);
    return;
  }
  showMenu(terminal, {
    title: `Compare attempt ${number} with`,
    items(width) {
      const drawn = drawRows(scene(), width);
      return listRows(scene().race).flatMap((rival, index) => {
        if (!rivals.some((one) => one.number === rival.number)) return [];
        const actions = { return: { label: "compare", run: () => pick(rival.number) } };
        return [{ id: String(rival.number), lines: drawn[index]?.slice(0, 2) ?? [], actions }];
      });
    },
  });
}

export function pickFiles(
  terminal: Terminal,
  diff: Diff,
  ticks: () => Tick[],
  setTicks: (changes: [string, boolean][]) => void,
): void {
  // What takes the user's work away is only ever ticked file by file.
  function tickAll(): void {
    const ticked = !ticks().some((tick) => tick.ticked);
    setTicks(ticks().map(({ path, takesAway }) => [path, ticked && takesAway !== "only"]));
  }
  showMenu(terminal, {
    title: "Files",
    items() {
      const all = ticks();
      return diff.files().map((file, index) => {
        const tick = all[index];
        const space = tick && { label: "tick", stays: true, run: () => setTicks([[file.path, !tick.ticked]]) };
        const a = tick && { label: "none or all", stays: true, run: tickAll };
        return {
          id: file.path,
          lines: [drawFileName(file, tick)],
          actions: { return: { label: "show", run: () => diff.showFile(index) }, space, a },
        };
      });
    },
  });
}
