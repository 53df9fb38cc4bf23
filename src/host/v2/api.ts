// The host's own shapes, named. Its client package is not a dependency, so they are derived from the plugin's context.
import { randomBytes } from "node:crypto";
import type { Plugin } from "@opencode/plugin";
import { type Mark, METADATA_KEY } from "../marks.ts";
import { describeSession } from "../sessions.ts";
import type { SessionInfo } from "../types.ts";
import { fromRawRules } from "./permissions.ts";

export type Context = Plugin.Context;
type Sessions = Context["session"];

export type RawSession = Awaited<ReturnType<Sessions["get"]>>;
export type RawMessage = Awaited<ReturnType<Sessions["context"]>>[number];
export type RawRule = NonNullable<RawSession["permissions"]>[number];
export type RawEvent = ReturnType<Context["event"]["subscribe"]> extends AsyncIterable<infer Event> ? Event : never;
export type RawAsk = Extract<RawEvent, { type: "permission.asked" }>["data"];
export type RawStep = Extract<RawMessage, { type: "assistant" }>;
export type RawError = NonNullable<RawStep["error"]>;
type Json = Parameters<Context["storage"]["set"]>[1];
type Metadata = NonNullable<RawSession["metadata"]>;

/** The host stores plain JSON, which has no `undefined`. */
export const toJson = (value: unknown): Json & Metadata => JSON.parse(JSON.stringify(value));

export const withMark = (mark: Mark): Json & Metadata => toJson({ [METADATA_KEY]: mark });

/** What is too large for a session's metadata goes in the host's store for plugins, and is removed with the session. */
export const keyOf = (sessionID: string, kind: "history" | "context" | "delivery", id: string): string =>
  `${sessionID}/${kind}/${id}`;

export const toSessionInfo = (raw: RawSession): SessionInfo =>
  describeSession(raw, raw.location.directory, fromRawRules(raw.permissions ?? []));

export function ifFound<T>(request: Promise<T>): Promise<T | undefined> {
  return request.catch((error?: { _tag?: string }) =>
    error?._tag === "Session.NotFoundError" ? undefined : Promise.reject(error),
  );
}

/** In the host's own form, which sorts by time. Knowing a message's id before it is sent lets us follow it. */
export function newMessageID(): string {
  const time = BigInt.asUintN(48, BigInt(Date.now()) * 0x1000n);
  return `msg_${time.toString(16).padStart(12, "0")}${randomBytes(7).toString("hex")}`;
}
