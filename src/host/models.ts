import type { ModelInfo, ModelRef } from "./types.ts";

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
