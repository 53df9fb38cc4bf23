import path from "node:path";
import { codeOf } from "../../util/errors.ts";
import { isInside, toPosix } from "../../util/paths.ts";
import { byteLength } from "../../util/text.ts";
import { formatInstructions, formatRead } from "./format.ts";
import { MAX_FILES, MAX_LINE_LENGTH, MAX_TOTAL_BYTES } from "./limits.ts";
import { readExcerpt } from "./read-file.ts";
import { listFolder } from "./read-folder.ts";
import type { LineRange } from "./references.ts";
import type { Excerpt, FileRead, Skip, SkipReason } from "./types.ts";
import { checkPath, type FoundPath, findPath, type Workspace } from "./workspace.ts";

function listCuts({ kind, cut, lines }: Excerpt): SkipReason[] {
  if (kind === "directory") return cut ? ["cut-listing"] : [];
  const cuts: SkipReason[] = cut === "bytes" || cut === "lines" ? [`cut-${cut}`] : [];
  return lines.some((line) => line.length > MAX_LINE_LENGTH) ? [...cuts, "cut-long-lines"] : cuts;
}

function covers(read: FileRead, range: LineRange = { first: 1 }): boolean {
  const last = read.firstLine + read.lines.length - 1;
  const reachesEnd = !read.cut || (range.last !== undefined && range.last <= last);
  return read.firstLine <= range.first && range.first <= last && reachesEnd;
}

/** What has been loaded and left out so far. Loads each thing once, within the overall limits. */
export class Loader {
  readonly reads: FileRead[] = [];
  readonly skips: Skip[] = [];
  private readonly tried = new Set<string>();
  private readonly readsOf = new Map<string, FileRead[]>();
  private bytes = 0;

  constructor(private readonly workspace: Workspace) {}

  skip(name: string, reason: SkipReason, count?: number): void {
    if (this.isNew(reason, name)) this.skips.push(count === undefined ? { name, reason } : { name, reason, count });
  }

  async add(name: string, target: FoundPath, range?: LineRange): Promise<void> {
    this.workspace.signal?.throwIfAborted();
    const kind = await checkPath(this.workspace, target);
    if (kind !== "file" && kind !== "directory") {
      if (this.isNew("refused", target.given)) this.skip(name, kind);
      return;
    }
    if (range && (range.first < 1 || (range.last ?? range.first) < range.first)) return this.skip(name, "bad-range");
    const earlier = this.readsOf.get(target.real) ?? [];
    if (!this.isNew(target.real, range?.first, range?.last) || earlier.some((read) => covers(read, range))) return;
    if (this.reads.length >= MAX_FILES) return this.skip(name, "file-limit");

    const excerpt = await this.read(kind, target.real, range);
    if (typeof excerpt === "string") return this.skip(name, excerpt);
    const instructions = kind === "file" ? await this.readInstructions(target) : undefined;
    const read = formatRead(target.given, excerpt, range, instructions);
    const bytes = byteLength(read.output);
    if (this.bytes + bytes > MAX_TOTAL_BYTES) return this.skip(name, "byte-limit");
    this.bytes += bytes;
    this.reads.push(read);
    this.readsOf.set(target.real, [...earlier, read]);
    for (const cut of listCuts(excerpt)) this.skip(name, cut);
    const { guessedEncoding: encoding } = excerpt;
    if (encoding && this.isNew("guessed", name)) this.skips.push({ name, reason: "guessed-encoding", encoding });
  }

  /** What the host's Read adds to a file. Those of the session's own folder and above are in its system prompt. */
  private async readInstructions({ given }: FoundPath): Promise<string | undefined> {
    const { root, directory, instructionFiles } = this.workspace;
    const texts: string[] = [];
    const isBelow = (folder: string): boolean => isInside(root, folder) && !isInside(folder, directory);
    for (let folder = path.dirname(given); isBelow(folder) && this.isNew("folder", folder); ) {
      const found = await Promise.all(instructionFiles.map((name) => findPath(path.join(folder, name))));
      const file = found.find((one) => typeof one !== "string");
      folder = path.dirname(folder);
      if (!file || file.given === given) continue;
      const kind = await checkPath(this.workspace, file);
      if (kind === "directory") continue;
      const excerpt = kind === "file" ? await this.read(kind, file.real) : kind;
      const name = toPosix(path.relative(root, file.given));
      for (const reason of typeof excerpt === "string" ? [excerpt] : listCuts(excerpt)) this.skip(name, reason);
      if (typeof excerpt !== "string") texts.push(formatInstructions(file.given, excerpt));
    }
    return texts.join("\n\n") || undefined;
  }

  private async read(kind: Excerpt["kind"], real: string, range?: LineRange): Promise<Excerpt | SkipReason> {
    const { signal } = this.workspace;
    try {
      return await (kind === "file" ? readExcerpt(real, range, signal) : listFolder(real));
    } catch (error) {
      signal?.throwIfAborted();
      const code = codeOf(error);
      if (!code) throw error;
      return code.startsWith("ERR_ENCODING_") ? "unknown-encoding" : "unreadable";
    }
  }

  private isNew(...parts: (string | number | undefined)[]): boolean {
    const key = parts.join("\0");
    return !this.tried.has(key) && Boolean(this.tried.add(key));
  }
}
