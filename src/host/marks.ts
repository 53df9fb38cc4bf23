// What the plugin notes in the metadata of the host's messages and sessions. The host never sends that to a model.
import { z } from "zod";

export const METADATA_KEY = "boomerang";

export const flagsSchema = z.object({
  id: z.string().optional(),
  command: z.string(),
  values: z.unknown().default(undefined),
  instruction: z.string(),
});

const fileSchema = z.object({ mime: z.string(), url: z.string(), filename: z.string().optional() });

const markSchema = z.object({
  flags: flagsSchema.optional(),
  /** A delivery's key. */
  delivery: z.string().optional(),
  /** The delivery asked for no answer. */
  quiet: z.boolean().optional(),
  /** A delivery's or a tool result's data. */
  details: z.unknown().optional(),
  /** A tool result's `failed`. */
  failed: z.string().optional(),
  /** 1.x: the last part of a prefix that several forks share. */
  endsShared: z.boolean().optional(),
  /** 1.x: a command that has yet to run. Never stored. */
  typed: z.object({ command: z.string(), text: z.string(), files: z.array(fileSchema) }).optional(),
  /** 2.x: goes before the user's words, as a message of its own. The prompt hook takes it off. */
  hidden: z.array(z.string()).optional(),
  /** 2.x: these go before and after the user's words in each request. */
  preface: z.string().optional(),
  instruction: z.string().optional(),
});

export type Mark = z.infer<typeof markSchema>;

/** Any client can write metadata, so a mark that does not parse counts as none. */
export function markOn({ metadata }: { metadata?: Record<string, unknown> }): Mark {
  const mark = metadata?.[METADATA_KEY];
  return (mark !== undefined && markSchema.safeParse(mark).data) || {};
}

const sourceSchema = z.object({ source: z.string() });

/** The chat that a fork or a handoff came from. */
export function sourceOf(stored: unknown): string | undefined {
  return sourceSchema.safeParse(stored).data?.source;
}

const fieldsSchema = z.record(z.string(), z.unknown());

/** Everything stored on a session. */
export function fieldsOf(stored: unknown): Record<string, unknown> {
  return fieldsSchema.safeParse(stored).data ?? {};
}

/** An update replaces the whole of a session's metadata, other plugins' keys included. */
export function withFields(metadata: Record<string, unknown> | undefined, fields: object): Record<string, unknown> {
  return { ...metadata, [METADATA_KEY]: { ...fieldsOf(metadata?.[METADATA_KEY]), ...fields } };
}
