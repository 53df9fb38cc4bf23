import { findAssignedSecrets } from "./assignments.ts";
import { findPairedSecrets } from "./pairs.ts";
import { findPrivateKeys } from "./private-keys.ts";
import { findRandomTokens, widen } from "./random-tokens.ts";
import { confirmCandidates, findCandidates } from "./secretlint.ts";
import { maskSpans, type Span } from "./spans.ts";
import { findCredentials, findVendorTokens } from "./tokens.ts";

const FINDERS = [findPrivateKeys, findVendorTokens, findCredentials, findAssignedSecrets, findPairedSecrets];
/** `pwd=` and one character. */
const SHORTEST_SECRET = 5;
/** A mark can change how its neighbours read, so passes repeat until nothing changes. The bound keeps time linear. */
const MAX_PASSES = 6;

async function mask(text: string, finders: typeof FINDERS): Promise<string> {
  if (text.length < SHORTEST_SECRET) return text;
  let current = text;
  for (let pass = 0; pass < MAX_PASSES; pass++) {
    const before = current;
    const candidates = findCandidates(before);
    const known = candidates.length > 0 ? await confirmCandidates(candidates) : [];
    // Every rule sees the same text, so where one knows a part of a token and another the whole, the whole goes.
    current = maskSpans(before, [...widenAll(before, known), ...finders.flatMap((find) => find(before))]);
    if (current === before) break;
  }
  return current;
}

/** Each stretch of the text is looked at once, however many tokens are run together in it. */
function widenAll(text: string, spans: Span[]): Span[] {
  let done = 0;
  return spans.map((span) => {
    if (span[1] <= done) return span;
    const wide = widen(text, span);
    done = wide[1];
    return wide;
  });
}

/**
 * Replaces each secret with `[REDACTED]` and leaves every other character as it is. Besides what the manual lists, it
 * misses a JSON number, a quoted value after its first line, and a short plain value under a name that often holds
 * something else, such as `token` or `auth`.
 */
export function redact(text: string): Promise<string> {
  return mask(text, [...FINDERS, findRandomTokens]);
}

/** For a field that is random by nature, such as an id: only a known shape or a telling name counts. */
export function redactKnown(text: string): Promise<string> {
  return mask(text, FINDERS);
}
