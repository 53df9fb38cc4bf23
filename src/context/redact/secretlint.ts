import type { rules } from "@secretlint/secretlint-rule-preset-recommend";
import { type Span, startsWord } from "./spans.ts";

type Rule = (typeof rules)[number];
type Context = Parameters<Rule["create"]>[0];
type Source = Parameters<NonNullable<ReturnType<Rule["create"]>["file"]>>[0];
type Scanner = (word: string) => Promise<Span[]>;

/**
 * How the matches of each rule begin. secretlint is loaded for, and shown, only such words.
 * Its comment filter is left out on purpose: it would let scanned text switch scanning off.
 */
export const TRIGGERS: Record<string, string> = {
  "1password": "ops_ey",
  anthropic: "sk-ant-api",
  aws: "A(?:3T[A-Z0-9]|KIA|GPA|IDA|ROA|IPA|NPA|NVA|SIA)",
  cloudflare: "cf(?:k|ut|at)_",
  databricks: "dapi(?=[A-Fa-f0-9]{32})",
  docker: "dckr_pat_",
  figma: "figd_",
  github: "gh[pousr]_|github_pat_",
  gitlab: "glpat-",
  grafana: "gl(?:c|sa)_",
  groq: "gsk_",
  "hashicorp-vault": String.raw`hv[sbr]\.`,
  huggingface: "hf_(?=[A-Za-z]{34})",
  linear: "lin_api_",
  notion: "ntn_",
  npm: "npm_(?=[A-Za-z0-9_]{36})",
  openai: "sk-(?:proj|svcacct|admin)-",
  sendgrid: String.raw`SG\.`,
  shopify: "shp(?:pa|ca|at|ss)_",
  slack: String.raw`xox[bpaor]-|xapp-|https://hooks\.slack\.com/`,
  stripe: "[sr]k_(?:live|test)_",
  tailscale: "tskey-",
  vercel: "vc[piark]_",
};
const CANDIDATE = new RegExp(String.raw`(?:${Object.values(TRIGGERS).join("|")})[\w./+=-]{8,1400}`, "g");

/**
 * Runs the rules without secretlint's core. Its profiler, once imported, observes every performance mark in
 * the host process and keeps them all, and takes time quadratic in the number of scans.
 */
async function createScanner(): Promise<Scanner> {
  const preset = await import("@secretlint/secretlint-rule-preset-recommend");
  const chosen = preset.rules.flatMap((rule) => {
    const trigger = TRIGGERS[rule.meta.id.replace("@secretlint/secretlint-rule-", "")];
    return trigger ? [{ rule, trigger: new RegExp(trigger) }] : [];
  });
  return async (word) => {
    const spans: Span[] = [];
    const context = {
      sharedOptions: {},
      createTranslator: () => () => undefined,
      report: ({ range }: { range: Span }) => spans.push(range),
    } as unknown as Context;
    const source = { content: word, contentType: "text", ext: "", filePath: "" } as Source;
    for (const { rule, trigger } of chosen) {
      if (trigger.test(word)) await rule.create(context, { enableIDScanRule: true } as never).file?.(source);
    }
    return spans;
  };
}

let scanner: Promise<Scanner> | undefined;

export function findCandidates(text: string): RegExpExecArray[] {
  const candidates: RegExpExecArray[] = [];
  CANDIDATE.lastIndex = 0;
  for (let match = CANDIDATE.exec(text); match; match = CANDIDATE.exec(text)) {
    if (startsWord(text, match.index)) candidates.push(match);
    else CANDIDATE.lastIndex = match.index + 1;
  }
  return candidates;
}

export async function confirmCandidates(candidates: RegExpExecArray[]): Promise<Span[]> {
  scanner ??= createScanner();
  const scan = await scanner;
  const spans: Span[] = [];
  for (const { 0: word, index } of candidates) {
    for (const [start, end] of await scan(word)) spans.push([index + start, index + end]);
  }
  return spans;
}
