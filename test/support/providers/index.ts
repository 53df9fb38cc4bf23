// Stand-ins for the APIs of Anthropic, OpenAI and Gemini. `Setup.standIns` points OpenCode's own providers at them.
import { Anthropic } from "./anthropic.ts";
import { Gemini } from "./gemini.ts";
import { OpenAI } from "./openai.ts";
import type { Api, CacheUse } from "./wire.ts";

/** A model of each, from OpenCode's own list. */
export const MODELS = {
  anthropic: "anthropic/claude-opus-5-5",
  openai: "openai/gpt-5.5",
  google: "google/gemini-3.1-pro-preview",
};

export type Provider = keyof typeof MODELS;

export const createStandIns = (): Record<string, Api | undefined> => ({
  anthropic: new Anthropic(),
  openai: new OpenAI(),
  google: new Gemini(),
});

interface Measured {
  cache?: CacheUse;
}

function cacheOf({ cache }: Measured): CacheUse {
  if (!cache) throw new Error("Only a request to a stand-in has cache figures.");
  return cache;
}

/** From 0 to 1: how much of a request was read from the simulated cache. */
export function cachedShare(request: Measured): number {
  const { read, written, uncached } = cacheOf(request);
  return read / (read + written + uncached);
}

/** In uncached tokens, at Anthropic's rates: a read costs a tenth, and a write, which only it has, a quarter more. */
export function inputCost(requests: Measured[]): number {
  return requests
    .map(cacheOf)
    .reduce((sum, { read, written, uncached }) => sum + read * 0.1 + written * 1.25 + uncached, 0);
}
