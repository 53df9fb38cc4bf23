// What the workspace skipped, kept or failed at. Races and checkouts store these. `format/people/warnings.ts` words them.
import { z } from "zod";
import { messageOf } from "../util/errors.ts";
import { type Some, takeSome } from "../util/lists.ts";
import { fromRaw, type RawPath } from "./files.ts";

export const someSchema = <T>(item: z.ZodType<T>): z.ZodType<Some<T>> =>
  z.object({ first: z.array(item), count: z.number() });

const files = someSchema(z.string());
const failure = z.object({ file: z.string(), message: z.string() });
/** Null for a detached HEAD. */
const branch = z.string().nullable();

const dataSchema = z.discriminatedUnion("code", [
  z.object({ code: z.enum(["sparse", "no-history", "no-longer-applied", "checkout-edited"]) }),
  z.object({ code: z.enum(["needs-rebuild", "ignored-unreadable", "ignored-deleted", "packages", "skipped"]), files }),
  z.object({ code: z.enum(["too-large", "over-total"]), files, megabytes: z.number() }),
  z.object({ code: z.literal("ignored-over-limit"), files, megabytes: z.number(), mostFiles: z.number() }),
  z.object({ code: z.enum(["compiled", "in-submodules"]), files, keptIn: z.string() }),
  z.object({ code: z.enum(["not-scanned", "not-copied"]), failures: someSchema(failure) }),
  z.object({ code: z.enum(["tracked-venv", "earlier-run", "earlier-checkout", "unreadable"]), folder: z.string() }),
  z.object({ code: z.literal("filter"), name: z.string() }),
  z.object({ code: z.literal("stashed"), commits: someSchema(z.string()) }),
  z.object({ code: z.literal("empty-submodule"), folder: z.string(), message: z.string() }),
  z.object({ code: z.literal("orphaned"), raceId: z.string(), attempt: z.number(), folder: z.string() }),
  z.object({ code: z.literal("rolled-back"), raceId: z.string(), action: z.string(), leftAlone: files }),
  z.object({ code: z.literal("left-branch"), from: branch, to: branch }),
  z.object({ code: z.literal("left-commit"), commit: z.string() }),
  // A caught error.
  z.object({ code: z.enum(["failed", "index-failed"]), message: z.string() }),
]);

/** Earlier releases stored the sentence. */
export const warningSchema = z.union([dataSchema, z.string()]);

export type Warning = z.infer<typeof warningSchema>;
export type FileFailure = z.infer<typeof failure>;

export const toWarning = (error: unknown): Warning => ({ code: "failed", message: messageOf(error) });

type AboutFiles = Extract<Warning, { files: unknown }>;
type WithoutFiles<One> = One extends unknown ? Omit<One, "files"> : never;

/** A warning that names the first `named` of `paths`, or none if there are none. */
export function warnOf(paths: RawPath[], named: number, facts: WithoutFiles<AboutFiles>): Warning[] {
  return paths.length > 0 ? [{ ...facts, files: takeSome(paths.map(fromRaw), named) }] : [];
}
