import { readDetails } from "./failure-details.ts";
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

const LONGEST_WAIT_MS = 60_000;
/** The host's own back-off starts at two seconds, so a wait well under that is one the provider asked for. */
const UNDER_BACK_OFF_MS = 1500;

/** Errors quote the names of tools and fields, and link to billing pages. Neither says what went wrong. */
const QUOTES_AND_LINKS = /(?<!\w)(?:`[^`\n]{0,200}`|'[^'\n]{0,200}'|"[^"\n]{0,200}")|https?:\/\/\S+/g;

function lookUp(rows: { match: RegExp; remedy: Remedy }[], texts: string[]): Remedy | undefined {
  return rows.find(({ match }) => texts.some((text) => match.test(text)))?.remedy;
}

/** What to do about a provider's error: by its code, its status and the wait it asks for, and by its wording last. */
export function classifyFailure({ status, code, message, body, retryAfterMs }: Failure): Remedy {
  const details = readDetails(message, body);
  const codes = code ? [code.toLowerCase(), ...details.codes] : details.codes;
  const byCode = lookUp(CODES, codes);
  if (byCode) return byCode;

  // An error inside a stream comes under a 200, and some providers put the real status in its body.
  const known = status && status >= 400 ? status : Number(codes.find((one) => /^[45]\d\d$/.test(one)));
  const byStatus = STATUSES.find(({ match }) => match(known))?.remedy ?? lookUp(STREAM_CODES, codes);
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
