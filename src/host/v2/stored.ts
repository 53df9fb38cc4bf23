// The formats that the adapter keeps in the host's store.
import { z } from "zod";
import { flagsSchema } from "../marks.ts";
import type { Message } from "../types.ts";

const partSchema = z.discriminatedUnion("type", [
  z.looseObject({ type: z.literal("text"), text: z.string(), synthetic: z.boolean() }),
  z.looseObject({
    type: z.literal("tool"),
    name: z.string(),
    input: z.unknown().default(undefined),
    output: z.string(),
    state: z.enum(["running", "done", "failed"]),
    read: z.array(z.string()),
    changed: z.array(z.string()),
  }),
  z.object({
    type: z.literal("file"),
    mime: z.string(),
    url: z.string(),
    filename: z.string().optional(),
    origin: z.string().optional(),
  }),
]);

const messageSchema: z.ZodType<Message> = z.object({
  id: z.string(),
  role: z.enum(["user", "assistant"]),
  time: z.number(),
  parts: z.array(partSchema),
  summary: z.boolean().optional(),
  changed: z.array(z.string()).optional(),
  error: z.string().optional(),
  open: z.boolean().optional(),
  resumesTurn: z.boolean().optional(),
  quiet: z.boolean().optional(),
  flags: flagsSchema.optional(),
  requestID: z.string().optional(),
  position: z.string().optional(),
});

/** The messages that one compaction hides. */
export const stretchSchema = z.object({
  version: z.literal(1),
  /** Oldest first. */
  messages: z.array(messageSchema),
  /** The compaction that it begins with. */
  after: z.string().optional(),
  /** Of the turn that was in progress at its end. */
  flags: flagsSchema.optional(),
});

export type Stretch = z.infer<typeof stretchSchema>;

/** In a child's metadata. */
export const inheritedSchema = z.object({
  from: z.string(),
  prefix: z.string(),
  model: z.object({ providerID: z.string(), modelID: z.string(), variant: z.string().optional() }),
});

export type Inherited = z.infer<typeof inheritedSchema>;

/** The messages are in the host's own form, which it checks in full as it builds a request. */
export const prefixSchema = z.object({
  version: z.literal(1),
  id: z.string(),
  messages: z.array(z.looseObject({ role: z.string(), content: z.array(z.looseObject({ type: z.string() })) })),
  system: z.object({ speaker: z.string(), parts: z.array(z.looseObject({ text: z.string() })) }).optional(),
});
