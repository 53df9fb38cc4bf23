import type { ModelInfo, ModelRef, Usage } from "./types.ts";

const MEDIA = new Set(["image", "pdf", "audio", "video"]);

export const MODEL_NAME = /^[^/\s]+\/\S+$/;

/** A model's id may itself hold slashes. */
export function parseModel(name: string): ModelRef {
  const slash = name.indexOf("/");
  return { providerID: name.slice(0, slash), modelID: name.slice(slash + 1) };
}

export function modelName(model: ModelRef): string {
  return `${model.providerID}/${model.modelID}`;
}

/** Every model takes text. One whose inputs are unknown is taken on trust. */
export function accepts({ inputs }: ModelInfo, mime: string): boolean {
  const kind = mime === "application/pdf" ? "pdf" : mime.replace(/\/.*/, "");
  return !inputs || !MEDIA.has(kind) || inputs.includes(kind);
}

// Both hosts give a session's model, and what it spent, in these forms.
type RawModel = { providerID: string; id: string; variant?: string };
type Tokens = { input: number; output: number; reasoning: number; cache: { read: number; write: number } };
export type Spending = { cost?: number; tokens?: Tokens };

export function toModelRef({ providerID, id, variant }: RawModel): ModelRef {
  return { providerID, modelID: id, ...(variant && variant !== "default" && { variant }) };
}

export const toRawModel = ({ providerID, modelID: id, variant }: ModelRef): RawModel => ({ providerID, id, variant });

export function toUsage({ cost = 0, tokens }: Spending): Usage {
  if (!tokens) return { cost, tokens: 0 };
  const { input, output, reasoning, cache } = tokens;
  return { cost, tokens: input + output + reasoning + cache.read + cache.write, cached: cache.read };
}
