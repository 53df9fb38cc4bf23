import type { OpencodeClient, Session } from "@opencode-ai/sdk/v2/client";
import { messageOf } from "../../util/errors.ts";
import { METADATA_KEY } from "../marks.ts";
import type { SessionInfo } from "../types.ts";

/** Loads the client on first use, to keep it out of OpenCode's start. */
export type Connection = () => Promise<OpencodeClient>;

interface Reply<T> {
  data?: T;
  error?: unknown;
  response?: Response;
}

export async function unwrap<T>(request: Promise<Reply<T>>): Promise<T> {
  const { data, error } = await request;
  if (error !== undefined) throw new Error(`OpenCode refused a request: ${messageOf(error)}`);
  return data as T;
}

export async function unwrapIfFound<T>(request: Promise<Reply<T>>): Promise<T | undefined> {
  return (await request).response?.status === 404 ? undefined : unwrap(request);
}

export function countTokens(tokens: Session["tokens"]): number {
  return tokens ? tokens.input + tokens.output + tokens.reasoning + tokens.cache.read + tokens.cache.write : 0;
}

export function toSessionInfo(session: Session): SessionInfo {
  const { id, parentID, title, directory, agent, model } = session;
  const variant = model?.variant === "default" ? undefined : model?.variant;
  return {
    id,
    parentID,
    title,
    directory,
    agent,
    model: model && { providerID: model.providerID, modelID: model.id, variant },
    rules: session.permission ?? [],
    usage: { cost: session.cost ?? 0, tokens: countTokens(session.tokens), cached: session.tokens?.cache.read },
    stored: session.metadata?.[METADATA_KEY],
    revertedFrom: session.revert?.messageID,
  };
}
