// Sessions, and what they spend, in the forms that both hosts use.
import { METADATA_KEY } from "./marks.ts";
import type { ModelRef, SessionInfo, Usage } from "./types.ts";

type RawModel = { providerID: string; id: string; variant?: string };
type Tokens = { input: number; output: number; reasoning: number; cache: { read: number; write: number } };
export type Spending = { cost?: number; tokens?: Tokens };

interface RawSession extends Spending, Pick<SessionInfo, "id" | "parentID" | "agent"> {
  title?: string;
  model?: RawModel;
  metadata?: Record<string, unknown>;
  revert?: { messageID: string };
}

export function toModelRef({ providerID, id, variant }: RawModel): ModelRef {
  return { providerID, modelID: id, ...(variant && variant !== "default" && { variant }) };
}

export const toRawModel = ({ providerID, modelID: id, variant }: ModelRef): RawModel => ({ providerID, id, variant });

export function toUsage({ cost = 0, tokens }: Spending): Usage {
  if (!tokens) return { cost, tokens: 0 };
  const { input, output, reasoning, cache } = tokens;
  return { cost, tokens: input + output + reasoning + cache.read + cache.write, cached: cache.read };
}

export function describeSession(raw: RawSession, directory: string, rules: SessionInfo["rules"]): SessionInfo {
  const { id, parentID, title = "", agent, model, metadata, revert } = raw;
  const now = { model: model && toModelRef(model), usage: toUsage(raw), revertedFrom: revert?.messageID };
  return { id, parentID, title, directory, agent, rules, stored: metadata?.[METADATA_KEY], ...now };
}
