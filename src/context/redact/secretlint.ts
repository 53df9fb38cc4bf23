import type { rules } from "@secretlint/secretlint-rule-preset-recommend";
import { widen } from "./random-tokens.ts";
import { type SecretSpan, scanWords } from "./spans.ts";

type LintRule = (typeof rules)[number];
type RuleContext = Parameters<LintRule["create"]>[0];
type LintInput = Parameters<NonNullable<ReturnType<LintRule["create"]>["file"]>>[0];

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

const PATTERNS: ReadonlyMap<string, RegExp> = new Map(
  Object.entries(TRIGGERS).map(([name, trigger]) => [`@secretlint/secretlint-rule-${name}`, new RegExp(trigger)]),
);

/**
 * Runs the rules without secretlint's core. Its profiler, once imported, observes every performance mark in
 * the host process and keeps them all, and takes time quadratic in the number of scans.
 */
export async function findVendorTokens(text: string): Promise<SecretSpan[]> {
  const candidates = scanWords(text, CANDIDATE, (span) => span);
  if (candidates.length === 0) return [];
  const preset = await import("@secretlint/secretlint-rule-preset-recommend");
  const spans: SecretSpan[] = [];
  let done = 0;
  for (const [start, end] of candidates) {
    const report = ({ range }: { range: SecretSpan }): void => {
      const span: SecretSpan = [start + range[0], start + range[1]];
      // Each stretch of the text is looked at once, however many tokens are run together in it.
      const wide = span[1] > done ? widen(text, span) : span;
      done = Math.max(done, wide[1]);
      spans.push(wide);
    };
    const context = { sharedOptions: {}, createTranslator: () => () => undefined, report } as unknown as RuleContext;
    const source = { content: text.slice(start, end), contentType: "text", ext: "", filePath: "" } as LintInput;
    for (const rule of preset.rules.filter(({ meta }) => PATTERNS.get(meta.id)?.test(source.content)))
      await rule.create(context, { enableIDScanRule: true } as never).file?.(source);
  }
  return spans;
}
