import { parseJson } from "../util/json.ts";
import { CODES, LASTING_WORDS, LIMIT_WORDS, type Remedy, STATUSES, STREAM_CODES } from "./failure-table.ts";

export interface Failure {
  status?: number;
  /** The provider's own, or the type that OpenCode 2.x gives it. */
  code?: string;
  message: string;
  /** As text or parsed. */
  body?: unknown;
  /** The `retry-after` header. With no status, how long the host will wait. */
  retryAfterMs?: number;
}

/** What a provider's error says, wherever in its JSON it says it. */
interface Details {
  /** In lower case. */
  codes: string[];
  messages: string[];
  waitsMs: number[];
}

// Only these are opened: a body may also echo the request, whose words must decide nothing.
const NESTS = new Set(["error", "errors", "details", "violations", "metadata", "raw", "response", "message", "detail"]);
const CODE_FIELDS = new Set(["code", "type", "status", "reason", "quotaId"]);
const WAIT_FIELDS = new Set(["retryDelay", "resets_in_seconds", "retry_after", "retry_after_seconds"]);
const DEEPEST = 12;
const LONGEST_MESSAGE = 4000;

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const AMOUNT = String.raw`(\d{1,9}(?:\.\d{1,12})?) ?(ms|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hours?|d|days?)(?![a-z])`;
const STATED_WAIT = new RegExp(
  String.raw`\b(?:(?:try again|retry|retrying|resets?) (?:in|after)|wait) (?:about |~)?((?:${AMOUNT},? ?){1,4})`,
  "i",
);

/** The wait in "try again in 7s", "retry after 20 seconds" or "reset in 2h30m". */
function findStatedWait(message: string): number[] {
  const stated = STATED_WAIT.exec(message)?.[1];
  if (!stated) return [];
  let total = 0;
  for (const [, amount, unit = ""] of stated.toLowerCase().matchAll(new RegExp(AMOUNT, "g")))
    total += Number(amount) * (UNIT_MS[/^(ms|milli)/.test(unit) ? "ms" : unit.charAt(0)] ?? 0);
  return [total];
}

function collect(value: unknown, found: Details, depth: number): void {
  if (depth > DEEPEST) return;
  if (typeof value === "string") {
    // Gateways and SDKs pass the provider's JSON on as text, often after a few words of their own.
    const start = value.search(/\[?\s{0,8}\{/);
    const inner = start < 0 ? undefined : parseJson(value.slice(start));
    const message = value.slice(0, inner ? Math.min(start, LONGEST_MESSAGE) : LONGEST_MESSAGE);
    found.messages.push(message);
    found.waitsMs.push(...findStatedWait(message));
    collect(inner, found, depth + 1);
  } else if (Array.isArray(value)) {
    for (const item of value) collect(item, found, depth + 1);
  } else if (typeof value === "object" && value !== null) {
    for (const [field, inner] of Object.entries(value)) {
      const plain = typeof inner === "string" || typeof inner === "number" ? String(inner) : "";
      if (NESTS.has(field)) collect(inner, found, depth + 1);
      else if (CODE_FIELDS.has(field) && plain) found.codes.push(plain.toLowerCase());
      else if (WAIT_FIELDS.has(field) && /^\d/.test(plain)) found.waitsMs.push(Number.parseFloat(plain) * 1000);
    }
  }
}

const LONGEST_WAIT_MS = 60_000;
/** The host's own back-off starts at two seconds, so a wait well under that is one the provider asked for. */
const UNDER_BACK_OFF_MS = 1500;

/** Errors quote the names of tools and fields, and link to billing pages. Neither says what went wrong. */
const QUOTES_AND_LINKS = /(?<!\w)(?:`[^`\n]{0,200}`|'[^'\n]{0,200}'|"[^"\n]{0,200}")|https?:\/\/\S+/g;

const lookUp = (rows: typeof CODES, texts: string[]): Remedy | undefined =>
  rows.find(([, match]) => texts.some((text) => match.test(text)))?.[0];

/** What to do about a provider's error: by its code, its status and the wait it asks for, and by its wording last. */
export function classifyFailure({ status, code, message, body, retryAfterMs }: Failure): Remedy {
  const details: Details = { codes: code ? [code.toLowerCase()] : [], messages: [], waitsMs: [] };
  collect([message, body], details, 0);
  const { codes } = details;
  const byCode = lookUp(CODES, codes);
  if (byCode) return byCode;

  // An error inside a stream comes under a 200, and some providers put the real status in its body.
  const known = status && status >= 400 ? status : Number(codes.find((one) => /^[45]\d\d$/.test(one)));
  const byStatus = STATUSES.find(([, match]) => match(known))?.[0] ?? lookUp(STREAM_CODES, codes);
  if (byStatus === "move") return "move";

  const words = details.messages.map((text) => text.replace(QUOTES_AND_LINKS, "").toLowerCase());
  const lasting = lookUp(LASTING_WORDS, words);
  if (byStatus === "stay") return lasting ?? "stay";

  if ([...details.waitsMs, retryAfterMs ?? 0].some((wait) => wait > LONGEST_WAIT_MS)) return "move";
  if (details.waitsMs.length > 0) return "wait";
  if (lasting) return lasting;
  if (retryAfterMs !== undefined && (status !== undefined || retryAfterMs < UNDER_BACK_OFF_MS)) return "wait";
  return lookUp(LIMIT_WORDS, words) ?? byStatus ?? (retryAfterMs === undefined ? "stay" : "wait");
}
