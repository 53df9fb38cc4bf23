// What an attempt is told beyond what any fork is.
import path from "node:path";
import raceText from "../../prompts/race.md" with { type: "text" };
import type { FileRead } from "../context/files/index.ts";
import { movePaths } from "../fork/guard/worktree-rules.ts";
import type { Turn } from "../host/host.ts";
import { toPosix } from "../util/paths.ts";
import { loadPhrases } from "../util/prompts.ts";
import { escapeTags } from "../util/tags.ts";
import { escapeRegExp, formatDuration, listSome, oneLine } from "../util/text.ts";
import type { Folder } from "./folder.ts";
import type { RunningRace } from "./running.ts";

const say = loadPhrases(raceText);
const PORTS = 10;

type Move = (text: string) => string;

/** The content of files stays as it is. */
function moveReads(reads: FileRead[] | undefined, move: Move): FileRead[] {
  return (reads ?? []).map((read) => {
    const filePath = move(read.input.filePath);
    return {
      ...read,
      input: { ...read.input, filePath },
      output: read.output.replace(read.input.filePath, () => filePath),
    };
  });
}

function describeSurroundings({ repo, race, setup }: RunningRace, { slot, environment }: Folder): string {
  const { test, testTimeoutMs, goal } = setup.commands;
  const { port } = environment;
  const lines = [
    say("worktree", { directory: slot.directory, userRoot: repo.root }),
    environment.sandboxed && say("sandboxed", { userRoot: repo.root }),
    say("ports", { first: port, last: port + PORTS - 1 }),
    test && say(race.split ? "graded-together" : "graded", { command: test, limit: formatDuration(testTimeoutMs) }),
    goal && say("measured", goal),
    slot.leftOut.length > 0 && say("left-out", { files: oneLine(listSome(slot.leftOut, 20), 1000) }),
    ...slot.warnings.map((warning) => oneLine(warning, 600)),
  ];
  return escapeTags(lines.filter(Boolean).join("\n"));
}

/** Points a turn at the attempt's own folder. What attempts share must be the same bytes, so its paths are relative. */
export function fitTurn(running: RunningRace, turn: Turn, folder: Folder): Turn {
  const { root: userRoot, prefix } = running.repo;
  const move: Move = (text) => movePaths(text, { root: folder.slot.root, userRoot });
  const up = toPosix(path.relative(path.join(userRoot, prefix), userRoot)) || ".";
  const inUserTree = new RegExp(`${escapeRegExp(userRoot)}(?![\\w-])`, "g");
  const relate: Move = (text) => text.replace(inUserTree, () => up);
  const { shared } = turn;
  return {
    ...turn,
    shared: shared && { hidden: shared.hidden.map(relate), reads: moveReads(shared.reads, relate) },
    hidden: [...(turn.hidden ?? []).map(move), describeSurroundings(running, folder)],
    reads: moveReads(turn.reads, move),
    text: move(turn.text),
  };
}
