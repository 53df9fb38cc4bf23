import type { OpencodeClient, Session } from "@opencode-ai/sdk/v2/client";
import manifest from "../../../package.json" with { type: "json" };
import { messageOf, Refusal } from "../../util/errors.ts";
import { describeSession } from "../sessions.ts";
import type { SessionInfo } from "../types.ts";

/** Loads the client on first use, to keep it out of OpenCode's start. */
export type Connection = () => Promise<OpencodeClient>;

type Reply<T> = { data?: T; error?: unknown; response?: Response };

export async function unwrap<T>(request: Promise<Reply<T>>): Promise<T> {
  const { data, error } = await request;
  if (error !== undefined) throw new Error(`OpenCode refused a request: ${messageOf(error)}`);
  return data as T;
}

export async function unwrapIfFound<T>(request: Promise<Reply<T>>): Promise<T | undefined> {
  return (await request).response?.status === 404 ? undefined : unwrap(request);
}

/** Versions that are not plain releases, such as development builds at 0.0.0, are taken on trust. */
export function isTooOld(version: string): boolean {
  return /^[1-9]\d*\.\d+\.\d+$/.test(version) && !Bun.semver.satisfies(version, manifest.engines.opencode);
}

/** Before 1.17 a fork's subagent escapes its rules. The host checks `engines` for packages, but not for a folder. */
export async function assertSupported(connection: Connection): Promise<void> {
  const version = (await (await connection()).global.health()).data?.version ?? "";
  if (!isTooOld(version)) return;
  throw new Refusal(
    `opencode-boomerang needs OpenCode ${manifest.engines.opencode}, and this is ${version}. Run \`opencode upgrade\`.`,
    "unsupported",
  );
}

export const toSessionInfo = (raw: Session): SessionInfo => describeSession(raw, raw.directory, raw.permission ?? []);
