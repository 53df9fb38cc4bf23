// What an attempt is told beyond what any fork is.
import path from "node:path";
import environmentText from "../../prompts/environment.md" with { type: "text" };
import type { FileRead } from "../context/files/index.ts";
import type { Turn } from "../host/host.ts";
import { movePaths } from "../util/move-paths.ts";
import { loadPhrases } from "../util/prompts.ts";
import { escapeTags } from "../util/tags.ts";
import { formatDuration, listSome, oneLine } from "../util/text.ts";
import { PORT_COUNT } from "./environment/ports.ts";
import type { RunningRace } from "./running.ts";
import type { OpenWorktree } from "./worktree.ts";

const say = loadPhrases(environmentText);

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

function describeSurroundings({ repo, race, setup }: RunningRace, { worktree, environment }: OpenWorktree): string {
  const { test, testTimeoutMs, goal } = setup.commands;
  const { port } = environment;
  const lines = [
    say("worktree", { directory: worktree.directory, userRoot: repo.root }),
    environment.sandbox && say(environment.sandbox, { userRoot: repo.root }),
    say("ports", { first: port, last: port + PORT_COUNT - 1 }),
    test &&
      say(race.kind === "split" ? "graded-together" : "graded", {
        command: test,
        limit: formatDuration(testTimeoutMs),
      }),
    goal && say("measured", goal),
    worktree.leftOut.length > 0 && say("left-out", { files: oneLine(listSome(worktree.leftOut, 20), 1000) }),
    ...worktree.warnings.map((warning) => oneLine(warning, 600)),
  ];
  return escapeTags(lines.filter(Boolean).join("\n"));
}

/** Points a turn at the attempt's own worktree. What attempts share must be the same bytes, so its paths are relative. */
export function fitTurn(running: RunningRace, turn: Turn, folder: OpenWorktree): Turn {
  const { root: userRoot, prefix } = running.repo;
  const move: Move = (text) => movePaths(text, userRoot, folder.worktree.root);
  const up = path.relative(path.join(userRoot, prefix), userRoot) || ".";
  const relate: Move = (text) => movePaths(text, userRoot, up);
  const { shared } = turn;
  return {
    ...turn,
    shared: shared && { hidden: shared.hidden.map(relate), reads: moveReads(shared.reads, relate) },
    hidden: [...(turn.hidden ?? []).map(move), describeSurroundings(running, folder)],
    reads: moveReads(turn.reads, move),
    text: move(turn.text),
  };
}
