// Loads the files that a task names, each once, within the workspace, the read rules and the limits.
import { realpath, stat } from "node:fs/promises";
import { homedir } from "node:os";
import path from "node:path";
import type { Excerpt, FileRead } from "../../host/types.ts";
import { codeOf } from "../../util/errors.ts";
import { isInside, toPosix } from "../../util/paths.ts";
import { byteLength } from "../../util/text.ts";
import { type Decoded, formatRead, listFolder, readExcerpt } from "./read.ts";
import { findReferences, type LineRange, type Reference } from "./references.ts";
import { LIMITS, type Skip, type SkipReason } from "./skips.ts";

export { describeSkips } from "./skips.ts";
export type { FileRead };

const MAX_REFERENCES = 1000;
const MAX_GLOBS = 20;
const ABSENT = new Set(["ENOENT", "ENOTDIR", "ENAMETOOLONG", "ERR_INVALID_ARG_VALUE"]);

interface FileRequest {
  /** The workspace: nothing outside it is loaded. */
  root: string;
  /** The session's working directory. Relative names try it first, then `root`. */
  directory: string;
  files?: readonly string[];
  /** Searched for `@references`. */
  prompt: string;
  /** The parent's read rule. Asked about both the given and the real path, of folders too. */
  mayRead: (absolutePath: string) => boolean;
  /** The names under which a folder may hold instructions, the preferred one first. */
  instructionFiles?: readonly string[];
  signal?: AbortSignal;
}

/** A path as it was given, and either why it cannot be read, or what it is once every symlink is resolved. */
type Checked = { given: string; refusal: SkipReason } | Readable;
type Readable = { given: string; real: string; kind: Excerpt["kind"]; refusal?: undefined };

function covers(read: Excerpt, range: LineRange = { first: 1 }): boolean {
  const last = read.firstLine + read.lines.length - 1;
  const reachesEnd = !read.cut || (range.last !== undefined && range.last <= last);
  return read.firstLine <= range.first && range.first <= last && reachesEnd;
}

class Loader {
  readonly reads: FileRead[] = [];
  readonly skips: Skip[] = [];
  private readonly tried = new Set<string>();
  private readonly readsOf = new Map<string, FileRead[]>();
  private bytes = 0;

  constructor(
    private readonly request: FileRequest,
    private readonly realRoot: string,
  ) {}

  skip(name: string, reason: SkipReason, more?: Pick<Skip, "count" | "encoding">): void {
    if (this.isNew(reason, name)) this.skips.push({ name, reason, ...more });
  }

  /** False if no file has that name, and it is still to be tried as a glob. */
  async addNamed({ name, guesses, glob, expected }: Reference): Promise<boolean> {
    for (const { path: guessed, range } of guesses) {
      for (const candidate of this.listCandidates(guessed)) {
        const target = await this.check(candidate);
        if (target.refusal === "missing") continue;
        await this.add(name, target, range);
        return true;
      }
    }
    const isOurs = (file: string): boolean => isInside(this.request.root, file) || isInside(this.realRoot, file);
    if (!glob && expected) this.skip(name, this.listCandidates(name).some(isOurs) ? "missing" : "outside");
    return !glob;
  }

  async addGlob({ name, glob = name, expected }: Reference): Promise<void> {
    const { expandGlob } = await import("./glob.ts");
    const { signal } = this.request;
    const matches = await expandGlob(glob, this.listCandidates(glob), this.realRoot, signal).catch(
      () => "bad-glob" as const,
    );
    signal?.throwIfAborted();
    if (typeof matches === "string") return expected ? this.skip(name, matches) : undefined;
    for (const file of matches.files) await this.add(this.nameOf(file), await this.check(file));
    if (matches.rest > 0) this.skip(name, "file-limit", { count: matches.rest });
  }

  /** The absolute paths that a name may stand for, nearest first. */
  private listCandidates(name: string): string[] {
    const candidates = [this.request.directory, this.request.root].map((folder) => path.resolve(folder, name));
    if (name.startsWith("~/")) candidates.push(path.join(homedir(), name.slice(2)));
    return [...new Set(candidates)];
  }

  private nameOf(file: string): string {
    return toPosix(path.relative(this.request.root, file));
  }

  private async check(given: string): Promise<Checked> {
    const { root, mayRead, signal } = this.request;
    signal?.throwIfAborted();
    try {
      const real = await realpath(given);
      if (!isInside(this.realRoot, real)) return { given, refusal: "outside" };
      // Rules are written relative to the root as the host spells it, which may itself be a symlink.
      const underRoot = path.join(root, path.relative(this.realRoot, real));
      if (![...new Set([given, real, underRoot])].every((file) => mayRead(file))) return { given, refusal: "denied" };
      const stats = await stat(real);
      if (stats.isDirectory()) return { given, real, kind: "directory" };
      return stats.isFile() ? { given, real, kind: "file" } : { given, refusal: "special" };
    } catch (error) {
      return { given, refusal: ABSENT.has(codeOf(error) ?? "") ? "missing" : "unreadable" };
    }
  }

  private async add(name: string, target: Checked, range?: LineRange): Promise<void> {
    if (target.refusal) return this.isNew("refused", target.given) ? this.skip(name, target.refusal) : undefined;
    if (range && (range.first < 1 || (range.last ?? range.first) < range.first)) return this.skip(name, "bad-range");
    const earlier = this.readsOf.get(target.real) ?? [];
    if (!this.isNew(target.real, range?.first, range?.last) || earlier.some((read) => covers(read, range))) return;
    if (this.reads.length >= LIMITS.files) return this.skip(name, "file-limit");

    const excerpt = await this.read(target, range);
    if (typeof excerpt === "string") return this.skip(name, excerpt);
    const instructions = target.kind === "file" ? await this.readInstructions(target.given) : undefined;
    const read = formatRead(target.given, excerpt, range, instructions);
    const bytes = this.bytes + byteLength(read.output);
    if (bytes > LIMITS.totalKb * 1024) return this.skip(name, "byte-limit");
    this.bytes = bytes;
    this.reads.push(read);
    this.readsOf.set(target.real, [...earlier, read]);
    this.noteCuts(name, excerpt);
    if (excerpt.guessedEncoding) this.skip(name, "guessed-encoding", { encoding: excerpt.guessedEncoding });
  }

  private noteCuts(name: string, { kind, cut, lines }: Excerpt): void {
    if (cut && cut !== "range") this.skip(name, kind === "directory" ? "cut-listing" : `cut-${cut}`);
    if (lines.some((line) => line.length > LIMITS.characters)) this.skip(name, "cut-long-lines");
  }

  /** What the host's Read adds to a file. Those of the session's own folder and above are in its system prompt. */
  private async readInstructions(file: string): Promise<string | undefined> {
    const { root, directory, instructionFiles = ["AGENTS.md"] } = this.request;
    const texts: string[] = [];
    const isDue = (folder: string): boolean =>
      isInside(root, folder) && !isInside(folder, directory) && this.isNew("folder", folder);
    for (let folder = path.dirname(file); isDue(folder); folder = path.dirname(folder)) {
      const checked = await Promise.all(instructionFiles.map((name) => this.check(path.join(folder, name))));
      const present = checked.filter(({ refusal }) => refusal !== "missing");
      const found = present.find(({ refusal }) => refusal !== "unreadable") ?? present[0];
      if (!found || found.given === file || (!found.refusal && found.kind === "directory")) continue;
      const excerpt = found.refusal ? found.refusal : await this.read(found);
      if (typeof excerpt === "string") this.skip(this.nameOf(found.given), excerpt);
      else {
        this.noteCuts(this.nameOf(found.given), excerpt);
        texts.push(`Instructions from: ${found.given}\n${excerpt.lines.join("\n")}\n`);
      }
    }
    return texts.join("\n\n") || undefined;
  }

  private read({ kind, real }: Readable, range?: LineRange): Promise<Decoded | SkipReason> {
    const { signal } = this.request;
    return (kind === "file" ? readExcerpt(real, range, signal) : listFolder(real)).catch((error: unknown) => {
      signal?.throwIfAborted();
      const code = codeOf(error);
      if (!code) throw error;
      return code.startsWith("ERR_ENCODING_") ? "unknown-encoding" : "unreadable";
    });
  }

  /** True only the first time that it is given these `parts`. */
  private isNew(...parts: (string | number | undefined)[]): boolean {
    const key = parts.join("\0");
    return !this.tried.has(key) && Boolean(this.tried.add(key));
  }
}

/** Loads `files`, then the prompt's `@references`. Rejects only when aborted, or when `root` does not exist. */
export async function loadFiles(request: FileRequest): Promise<{ reads: FileRead[]; skips: Skip[] }> {
  request.signal?.throwIfAborted();
  const pending = findReferences(request.files ?? [], request.prompt);
  if (pending.length === 0) return { reads: [], skips: [] };

  const loader = new Loader(request, await realpath(request.root));
  const globs: Reference[] = [];
  for (const parse of pending.slice(0, MAX_REFERENCES)) {
    const reference = parse();
    if (!(await loader.addNamed(reference))) globs.push(reference);
  }
  // Globs go last, so that a wide one cannot crowd out a file that was asked for by name.
  for (const reference of globs.slice(0, MAX_GLOBS)) await loader.addGlob(reference);
  for (const { name } of globs.slice(MAX_GLOBS)) loader.skip(name, "reference-limit");
  const firstUnseen = pending[MAX_REFERENCES];
  if (firstUnseen) loader.skip(firstUnseen().name, "reference-limit", { count: pending.length - MAX_REFERENCES });
  return { reads: loader.reads, skips: loader.skips };
}
