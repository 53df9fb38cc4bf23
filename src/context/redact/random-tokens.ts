// The general rule: a long token that reads as random is a secret, unless it is a hash, an id, a path or data.
import { measureRandomness } from "./randomness.ts";
import { matchEnd, type SecretSpan } from "./spans.ts";

const TOKEN = /[\w+/=.~%-]{20,}/g;
const REST_OF_TOKEN = /[\w+/=.~%-]*(?:\\\/[\w+/=.~%-]*){0,64}/y;
const REST_OF_WORD = /[\w-]*(?:\.[\w-]{16,}){0,8}/y;
/** What is left of `\n`, `\u0022` or a colour code in front of a token. */
const ESCAPE = /(?<=\\)(?:[nrt]|u[\da-f]{4})|(?<=\[[\d;]{0,12})\d{0,3}m/y;
const NAME = /^(?:[+-]?[\w.-]{0,62}(?:[a-z]{2}|[A-Z]{2})(?:_?\d{1,3})?|[A-Za-z])=(?=[^=])/;
/** Telegram and Facebook put the owner's number in front. */
const OWNER = /(?:(?<![\w.:-])|(?<=\\[nrt]))\d{8,20}[:|]$/;

const SHORTEST = 23;
/** Chosen by measuring: see docs/benchmarks.md. */
const ENOUGH_BITS = 18;
const FEWEST_BITS = 11;
/** With no prefix to say otherwise, anything longer is encoded data. */
const LONGEST_BARE = 512;
const LONGEST = 4096;

// Words that mark a token as something other than a secret, as its prefix or as the name it is given to.
const HASH =
  "sha\\d*|md5|blake\\w*|h1|hash|checksum|digest|integrity|etag|fingerprint|nonce|base64|commit|rev|revision";
const ID =
  "ses|msg|prt|per|que|evt|race|call|tool|toolu|tooluse|srvtoolu|fc|rs|resp|req|request|chatcmpl|gen|run|job|task|trace|" +
  "span|thread|asst|file|org|proj|user|cus|acct|sub|price|prod|pi|ch|in|pm|txn|dpl|prj|id|uuid|tmp|temp|cache|build";
const NO_SECRET = new RegExp(`^(?:(?:${HASH}|${ID})[_-]|_+Z[A-Z\\d]|_R[A-Z]|0x|0b)`, "i");
const NO_SECRET_BEFORE = new RegExp(
  `(?:(?:${HASH}|(?:^|[^a-z])u?id|[a-z]Id|public.?key)\\\\*["']?\\s{0,4}[:=,]\\s{0,4}\\\\*["']?|(?:ssh-[\\w-]+|nistp\\d+) )$`,
  "i",
);
const PATH = /^(?:[.~]{0,2}\/)?[._]?[A-Za-z][a-z_-]+[a-z]\/|^[.~]{1,2}\/|^\/\/|\.[a-z]{2,4}(?:\/|$)/;
/** Hex alone is a hash. Behind a vendor's prefix it is a key. */
const PREFIXED_HEX =
  /^(?:[a-z]{2,10}_(?:[a-z\d]{2,16}_)?|(?![A-F]{2})[A-Z]{2}|[A-Za-z\d]{12,24}\.(?=[\da-f]{64})|[A-Z]{3,6}[_-](?:[\da-f]{8,32}-)?)[\da-fA-F]{32,}(?:[_-][A-Za-z\d]{1,32})?$/;
/** `key-…`, `access-live-…`: it says what it is, so even hex or a UUID behind it counts. */
const TELLING_PREFIX = /^[a-z]{0,8}[_-]?(?:key|token|sec(?:ret|k)|access)[a-z_-]{0,16}[_-]([a-z\d-]{12,})$/i;
const HEX_OR_NUMBER = /(?<![A-Za-z\d])(?:0x|g)?(?:[\da-f]{4,}|[\dA-F]{4,})(?![A-Za-z\d])|%[\dA-F]{2}/g;
const HAS_PREFIX = /^[A-Za-z][A-Za-z\d]{0,19}[_.~-]/;
const BASE64_LINE = /^[+-]?[A-Za-z\d+/]+=*$/;
const TO_NEXT_LINE = /["',\\ +]{0,6}(?:\r?\n|(?:\\r)?\\n)(?:[\s"'#*>]|\d{1,9}:|b(?=["'])){0,40}/y;
const BASE64 = /[A-Za-z\d+/]+/y;

function isRandom(token: string): boolean {
  if (token.length < SHORTEST || token.length > LONGEST || NO_SECRET.test(token) || PATH.test(token)) return false;
  if (PREFIXED_HEX.test(token)) return /\d/.test(token.slice(-32)) && new Set(token.slice(-32)).size > 6;
  if ((TELLING_PREFIX.exec(token)?.[1]?.match(/\d[a-z]|[a-z]\d/gi)?.length ?? 0) >= 5) return true;
  // Most long words are names, and stop here.
  if (measureRandomness(token).best < FEWEST_BITS) return false;
  const prefix = HAS_PREFIX.exec(token)?.[0] ?? "";
  const rest = token.slice(prefix.length);
  if (!prefix && token.length > LONGEST_BARE) return false;
  const mixedCase = /[a-z]/.test(rest) && /[A-Z]/.test(rest);
  // In one case and with no prefix, it is a base-32 hash or a ULID.
  if (!mixedCase && !(prefix && /[A-Za-z\d]{26}|^[A-Z\d-]{30}/.test(rest))) return false;
  // Short pieces are abbreviations, as in `EVP_PKEY_CTX_set0_dh_kdf`.
  if (mixedCase && !/[A-Za-z\d]{10}/.test(token)) return false;
  const body = token.replace(HEX_OR_NUMBER, "-");
  const { whole, best } = measureRandomness(body);
  // The shorter it is, the less evidence it can hold, and the more of it must be random.
  if (best < ENOUGH_BITS) return whole >= FEWEST_BITS && whole >= body.length * 0.45 && /[A-Za-z\d]{16}/.test(body);
  // A name or a path with one random part has words that pull it down.
  return whole >= (token.includes("/") ? body.length * 0.6 : best * 0.4);
}

/** One line of a certificate or the like, which goes on in a next line of the same length. */
function isWrapped(text: string, token: string, end: number): boolean {
  if (token.length < 60 || !BASE64_LINE.test(token)) return false;
  const next = matchEnd(TO_NEXT_LINE, text, end);
  const line = text.slice(next, matchEnd(BASE64, text, next));
  const armoured = text.slice(Math.max(0, end - token.length - 24), end).includes("-----");
  // A list of keys of one kind has lines of one length too, but not MIME's 76, and seldom these two signs.
  const isData = token.length === 76 || /[+/]/.test(line + token);
  return next > end && (armoured || (line.length === token.length && isData));
}

export function findRandomTokens(text: string): SecretSpan[] {
  const spans: SecretSpan[] = [];
  let wrappedEnd = -1;
  for (const match of text.matchAll(TOKEN)) {
    let start = matchEnd(ESCAPE, text, match.index);
    let end = match.index + match[0].length;
    let token = text.slice(start, end);
    const goesOn = wrappedEnd >= 0 && matchEnd(TO_NEXT_LINE, text, wrappedEnd) === start && BASE64_LINE.test(token);
    wrappedEnd = goesOn || isWrapped(text, token, end) ? end : -1;
    if (wrappedEnd >= 0) continue;

    const name = NAME.exec(token)?.[0];
    if (name?.split(/[_.-]/).every((word) => measureRandomness(word).best < (word.length > 24 ? 12 : 7)))
      start += name.length;
    // A diff's sign and a sentence's full stop are not part of it.
    if (/[+-]/.test(text.charAt(start)) && text[start - 1] === "\n") start++;
    while (text[end - 1] === "." && end > start) end--;
    token = text.slice(start, end);
    if (!isRandom(token)) continue;
    const before = text.slice(Math.max(0, start - 32), start);
    if (NO_SECRET_BEFORE.test(before) || (before.endsWith("\\") && token.startsWith("/"))) continue;
    spans.push(widen(text, [start - (OWNER.exec(before)?.[0].length ?? 0), end]));
  }
  return spans;
}

/** A rule may know only how a token starts. The rest of it goes too, unless that reads as a path or a sentence. */
export function widen(text: string, [start, end]: SecretSpan): SecretSpan {
  const wordEnd = matchEnd(REST_OF_WORD, text, end);
  const ahead = text.slice(wordEnd, wordEnd + LONGEST);
  const rest = ahead.slice(0, matchEnd(REST_OF_TOKEN, ahead, 0)).replace(/\.{1,8}$/, "");
  return [start, measureRandomness(rest).whole >= 0 ? wordEnd + rest.length : wordEnd];
}
