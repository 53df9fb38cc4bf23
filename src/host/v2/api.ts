// The host's own shapes, named. Its client package is not a dependency, so they are derived from the plugin's context.
import { randomBytes } from "node:crypto";
import type { Plugin } from "@opencode/plugin";
import type { ModelRef, SessionInfo, TurnFlags } from "../types.ts";
import { fromRawRules } from "./permissions.ts";

export type Context = Plugin.Context;
type Sessions = Context["session"];

export type RawSession = Awaited<ReturnType<Sessions["get"]>>;
export type RawMessage = Awaited<ReturnType<Sessions["context"]>>[number];
export type RawRule = NonNullable<RawSession["permissions"]>[number];
export type RawEvent = ReturnType<Context["event"]["subscribe"]> extends AsyncIterable<infer Event> ? Event : never;
export type RawStep = Extract<RawMessage, { type: "assistant" }>;
export type RawError = NonNullable<RawStep["error"]>;
type RawModel = NonNullable<RawSession["model"]>;
type Json = Parameters<Context["storage"]["set"]>[1];
type Metadata = NonNullable<RawSession["metadata"]>;

export const METADATA_KEY = "boomerang";

/** The host stores plain JSON, which has no `undefined`. */
export const toJson = (value: unknown): Json & Metadata => JSON.parse(JSON.stringify(value));

/** What the plugin notes on a message. It is stored with the message, and the host never sends it to a model. */
export interface Mark {
  flags?: TurnFlags;
  /** Goes after the user's words in each request. */
  instruction?: string;
  /** Goes before the user's words, as a message of its own. The prompt hook takes it off. */
  background?: string[];
  delivery?: string;
}

export function markOn({ metadata }: { metadata?: Record<string, unknown> }): Mark {
  return (metadata?.[METADATA_KEY] as Mark | undefined) ?? {};
}

export function toModelRef({ providerID, id, variant }: RawModel): ModelRef {
  return { providerID, modelID: id, ...(variant && variant !== "default" && { variant }) };
}

export function toRawModel({ providerID, modelID, variant }: ModelRef): RawModel {
  return { providerID, id: modelID, variant };
}

export function countTokens({ input, output, reasoning, cache }: RawSession["tokens"]): number {
  return input + output + reasoning + cache.read + cache.write;
}

export function toSessionInfo(session: RawSession): SessionInfo {
  const { id, parentID, title = "", agent, model, cost, tokens } = session;
  return {
    id,
    parentID,
    title,
    directory: session.location.directory,
    agent,
    model: model && toModelRef(model),
    rules: fromRawRules(session.permissions ?? []),
    usage: { cost, tokens: countTokens(tokens), cached: tokens.cache.read },
    stored: session.metadata?.[METADATA_KEY],
  };
}

export async function ifFound<T>(request: Promise<T>): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if ((error as { _tag?: string } | undefined)?._tag === "Session.NotFoundError") return undefined;
    throw error;
  }
}

/** In the host's own form, which sorts by time. Knowing a message's id before it is sent lets us follow it. */
export function newMessageID(): string {
  const time = BigInt.asUintN(48, BigInt(Date.now()) * 0x1000n);
  return `msg_${time.toString(16).padStart(12, "0")}${randomBytes(7).toString("hex")}`;
}
