import { stripVTControlCharacters } from "node:util";
import { findAssignedSecrets, findPairedSecrets } from "./assignments.ts";
import { isSecretValue, rateName, type Strength } from "./names.ts";
import { findPrivateKeys } from "./private-keys.ts";
import { findRandomTokens } from "./random-tokens.ts";
import { findVendorTokens } from "./secretlint.ts";
import { MARK, maskSpans } from "./spans.ts";
import { findCredentials } from "./tokens.ts";

/** These go by a known shape or a telling name, so they also serve for a field that is random by nature, such as an id. */
const FINDERS = [findPrivateKeys, findCredentials, findAssignedSecrets, findPairedSecrets];
/** `pwd=` and one character. */
const SHORTEST_SECRET = 5;
/** A mark can change how its neighbours read, so passes repeat until nothing changes. The bound keeps time linear. */
const MAX_PASSES = 6;

async function mask(text: string, finders: typeof FINDERS, passes = MAX_PASSES): Promise<string> {
  if (text.length < SHORTEST_SECRET || passes === 0) return text;
  // Every rule sees the same text, so where one knows a part of a token and another the whole, the whole goes.
  const masked = maskSpans(text, [...(await findVendorTokens(text)), ...finders.flatMap((find) => find(text))]);
  return masked === text ? text : mask(masked, finders, passes - 1);
}

/**
 * Replaces each secret with `[REDACTED]` and leaves every other character as it is. Besides what the manual lists, it
 * misses a JSON number, a quoted value after its first line, and a short plain value under a name that often holds
 * something else, such as `token` or `auth`.
 */
export async function redact(text: string): Promise<string> {
  const finders = [...FINDERS, findRandomTokens];
  // Colour codes can part a value from its name, so a text that holds a secret loses them.
  const plain = stripVTControlCharacters(text);
  const masked = await mask(plain, finders);
  // Otherwise it keeps them, and a link's code may hold a secret of its own.
  return masked === plain && plain !== text ? mask(text, finders) : masked;
}

const DATA_URL_START = /^data:[\w.+/-]{0,100}(?:;[\w-]{1,40}=[\w.-]{1,100}){0,4};base64,/;

function isDataUrl(text: string): boolean {
  const start = DATA_URL_START.exec(text);
  return start !== null && !/[^A-Za-z\d+/=]/.test(text.slice(start[0].length));
}

/** A provider refuses these once they are changed, and they are random by nature. */
const SEALED = /(?:signature|encrypted_?content|redacted_?data)$/i;
const ID = /(?:^|_)id$|[a-z]I[dD]$/;

const isBase64 = (value: unknown): boolean => typeof value === "string" && !/[^\w+/=-]/.test(value);

/** In `{ name: "DB_PASSWORD", value: "…" }` one field says what the other holds. */
function ratePair(entries: [string, unknown][]): Strength | undefined {
  const name = entries.find(([field]) => /^(?:parameter)?(?:name|key)$/i.test(field))?.[1];
  return typeof name === "string" ? rateName(name.replace(/[/:.]/g, "_")) : undefined;
}

/** The keys met so far, each redacted and rated once. */
type RatedKeys = Map<string, { shown: string; strength?: Strength }>;

async function copy(value: unknown, keys: RatedKeys, strength?: Strength): Promise<unknown> {
  if (typeof value === "string") {
    if (isDataUrl(value)) return value;
    if (!strength || !isSecretValue(value, strength)) return redact(value);
    return (/^(?:Bearer|Basic) /.exec(value)?.[0] ?? "") + MARK;
  }
  if (typeof value !== "object" || value === null) return value;
  // Yielding first unwinds the stack, so that any depth of nesting is safe.
  await undefined;
  if (Array.isArray(value)) {
    const items: unknown[] = [];
    for (const item of value) items.push(await copy(item, keys, strength));
    return items;
  }
  const entries = new Map<string, unknown>();
  const fields = Object.entries(value);
  const isMedia = fields.some(([name]) => /^(?:mime|media)(?:_?type)?$/i.test(name));
  for (const [name, item] of fields) {
    const key = keys.get(name) ?? { shown: await redact(name), strength: rateName(name) };
    keys.set(name, key);
    // Two secret keys must not collapse into one entry.
    const shown = entries.has(key.shown) ? `${key.shown} ${entries.size}` : key.shown;
    const rated = /^(?:parameter)?value$/i.test(name) ? ratePair(fields) : key.strength;
    if ((SEALED.test(name) || (isMedia && name === "data")) && isBase64(item)) entries.set(shown, item);
    else if (typeof item === "string" && !rated && ID.test(name)) entries.set(shown, await mask(item, FINDERS));
    else entries.set(shown, await copy(item, keys, rated));
  }
  return Object.fromEntries(entries);
}

/** A deep copy of JSON data with every string redacted, by its content and by the key it is stored under. */
export async function redactValue<T>(value: T): Promise<T> {
  return (await copy(value, new Map())) as T;
}
