// As much of each candidate's diff as the judge can be shown, and what that leaves unseen.
import { redact } from "../../context/redact/index.ts";
import { type FilePatches, fitPatches, joinPatches, shareFairly } from "../../fork/change/patches.ts";
import { byteLength, listSome, oneLine, plural } from "../../util/text.ts";

/** Candidates that fail the tests cannot win, so they get this share of the room if the others need the rest. */
const SHARE_OF_FAILING = 0.2;
const BINARY = /^Binary files .* and (?!\/dev\/null ).* differ$/m;

interface ShownDiff {
  text: string;
  unseen?: string;
}

const sum = (numbers: number[]): number => numbers.reduce((total, one) => total + one, 0);

/** A secret that was there already is no part of the change. */
function hidesAddedLine(patch: string, redacted: string): boolean {
  const shown = new Set(redacted.split("\n"));
  return patch.split("\n").some((line) => line.startsWith("+") && !shown.has(line));
}

function describeUnseen(whole: FilePatches, redacted: FilePatches, maxBytes: number): string | undefined {
  const { files, patches, unreadable, cut } = whole;
  const fitted = fitPatches(redacted, maxBytes);
  const name = (what: string, applies: (patch: string, at: number, path: string) => boolean): string[] => {
    const paths = files.flatMap(({ path }, at) =>
      at < patches.length && applies(patches[at] ?? "", at, path) ? [path] : [],
    );
    return paths.length > 0 ? [`${what} ${oneLine(listSome(paths, 3), 200)}`] : [];
  };
  const omitted = files.length - patches.length;
  const gaps = [
    ...(omitted > 0 ? [`${plural(omitted, "file")} left out`] : []),
    ...name("the diff is cut in", (_, at, path) => cut.includes(path) || fitted[at] !== redacted.patches[at]),
    ...name("the read permission hides", (_, __, path) => unreadable.includes(path)),
    ...name("binary content in", (patch) => BINARY.test(patch)),
    ...name("new lines are redacted in", (patch, at) => hidesAddedLine(patch, redacted.patches[at] ?? "")),
  ];
  return gaps.join("; ") || undefined;
}

/** Small diffs are shown whole, and large ones split the rest of `totalBytes`. */
export async function showDiffs(
  diffs: { patches: FilePatches; canWin: boolean }[],
  totalBytes: number,
): Promise<ShownDiff[]> {
  const all = await Promise.all(
    diffs.map(async ({ patches: whole, canWin }) => {
      const redacted = { ...whole, patches: await Promise.all(whole.patches.map(redact)) };
      return { whole, redacted, canWin };
    }),
  );
  const needsOf = (wanted: boolean): number[] =>
    all.map(({ redacted, canWin }) => (canWin === wanted ? byteLength(redacted.patches.join("")) : 0));
  const reserved = Math.min(sum(needsOf(false)), totalBytes * SHARE_OF_FAILING);
  const first = shareFairly(needsOf(true), totalBytes - reserved);
  const second = shareFairly(needsOf(false), totalBytes - sum(first));
  return all.map(({ whole, redacted }, at) => {
    const room = (first[at] ?? 0) + (second[at] ?? 0);
    return { text: joinPatches(redacted, room), unseen: describeUnseen(whole, redacted, room) };
  });
}
