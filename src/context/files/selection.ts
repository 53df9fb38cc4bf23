import { codeOf } from "../../util/errors.ts";
import { byteLength } from "../../util/text.ts";
import { formatRead } from "./format.ts";
import { MAX_FILES, MAX_LINE_LENGTH, MAX_TOTAL_BYTES } from "./limits.ts";
import { readExcerpt } from "./read-file.ts";
import { listFolder } from "./read-folder.ts";
import type { LineRange } from "./references.ts";
import type { Excerpt, FileRead, Skip, SkipReason } from "./types.ts";
import { checkPlace, type Place, type Workspace } from "./workspace.ts";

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
export class Selection {
  readonly reads: FileRead[] = [];
  readonly skips: Skip[] = [];
  private readonly tried = new Set<string>();
  private readonly readsOf = new Map<string, FileRead[]>();
  private bytes = 0;

  constructor(private readonly workspace: Workspace) {}

  skip(name: string, reason: SkipReason, count?: number): void {
    if (this.isNew(reason, name)) this.skips.push(count === undefined ? { name, reason } : { name, reason, count });
  }

  async add(name: string, place: Place, range?: LineRange): Promise<void> {
    this.workspace.signal?.throwIfAborted();
    const kind = await checkPlace(this.workspace, place);
    if (kind !== "file" && kind !== "directory") {
      if (this.isNew("refused", place.given)) this.skip(name, kind);
      return;
    }
    if (range && (range.first < 1 || (range.last ?? range.first) < range.first)) return this.skip(name, "bad-range");
    const earlier = this.readsOf.get(place.real) ?? [];
    if (!this.isNew(place.real, range?.first, range?.last) || earlier.some((read) => covers(read, range))) return;
    if (this.reads.length >= MAX_FILES) return this.skip(name, "file-limit");

    const excerpt = await this.read(kind, place.real, range);
    if (typeof excerpt === "string") return this.skip(name, excerpt);
    const read = formatRead(place.given, excerpt, range);
    const bytes = byteLength(read.output);
    if (this.bytes + bytes > MAX_TOTAL_BYTES) return this.skip(name, "byte-limit");
    this.bytes += bytes;
    this.reads.push(read);
    this.readsOf.set(place.real, [...earlier, read]);
    for (const cut of listCuts(excerpt)) this.skip(name, cut);
    const { guessedEncoding: encoding } = excerpt;
    if (encoding && this.isNew("guessed", name)) this.skips.push({ name, reason: "guessed-encoding", encoding });
  }

  private async read(kind: Excerpt["kind"], real: string, range?: LineRange): Promise<Excerpt | SkipReason> {
    const { signal } = this.workspace;
    try {
      return await (kind === "file" ? readExcerpt(real, range, signal) : listFolder(real));
    } catch (error) {
      signal?.throwIfAborted();
      if (!codeOf(error)) throw error;
      return "unreadable";
    }
  }

  private isNew(...parts: (string | number | undefined)[]): boolean {
    const key = parts.join("\0");
    return !this.tried.has(key) && Boolean(this.tried.add(key));
  }
}
