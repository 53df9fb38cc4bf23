import { measureRandomness } from "./randomness.ts";
import { MARK } from "./spans.ts";

/** `strong` names hold a secret whatever the value looks like; `weak` ones often hold something else, and `faint` ones mostly do. */
export type Strength = "strong" | "weak" | "faint";

const KEY_KINDS =
  "api|access|secret|private|signing|encryption|master|license|account|auth|app|subscription|service_role";
const STRONG = new RegExp(
  `(?:secret|passw(?:or)?d|passphrase|authorization|(?:${KEY_KINDS})_?key|key_base|key_data|(?:db|mysql|smtp|user|admin)_?(?:pass|pwd)` +
    "|(?:access|auth|api|refresh|id|session|bearer|bot|private|secret|security|github|npm|oauth)_?token)$",
);
const WEAK = /(?:token|(?:^|_)(?:pass|pwd|auth|cookie|credentials?))$/;
const FAINT = /[a-z\d]_(?:key|pat|session)$/;
const HARMLESS_KEY =
  /(?:^|_)(?:public|pub|publishable|primary|foreign|cache|sort|partition|row|storage|metadata|object|idempotency|translation|i18n|host)_key$/;
const VARIABLE = /(?:TOKEN|_(?:KEY|PASS|PWD|PAT|AUTH|CREDENTIALS?))$|(?:^|_)(?:SECRETS?|PASSWORD|TOKEN|API_KEY)_/;
const HARMLESS_VARIABLE =
  /(?:PUBLIC|PRIMARY|FOREIGN|CACHE|SORT|PARTITION|STORAGE|METADATA)_KEY$|_(?:FILE|PATH|DIR|UR[LI]|NAME|ID|LENGTH|LIMIT|TTL|TYPE|COUNT|ENDPOINT|HEADER|PATTERN|REGEX|PREFIX|EXPIR\w+|SECONDS|MS)$/;

export const isVariableName = (name: string): boolean => /^[A-Z_][A-Z\d_]*$/.test(name);

export function rateName(name: string): Strength | undefined {
  if (name === "PWD" || name.length > 128) return undefined;
  if (isVariableName(name) && VARIABLE.test(name) && !HARMLESS_VARIABLE.test(name)) return "strong";
  const words = name
    .replace(/([a-z\d])([A-Z])/g, "$1_$2")
    .replace(/[-. ]/g, "_")
    .toLowerCase()
    .replace(/_?(?:\d+|value|prod|production|dev|staging|base64|b64)$/, "");
  if (STRONG.test(words)) return "strong";
  if (WEAK.test(words)) return "weak";
  return FAINT.test(words) && !HARMLESS_KEY.test(words) ? "faint" : undefined;
}

/** Stands for a secret without being one: `$TOKEN`, `${{ secrets.X }}`, `<your key>`, `***`. */
export function isPlaceholder(value: string): boolean {
  return (
    value === MARK ||
    /^(?:$|\$[{(]|\{\{|\$[A-Z_][A-Z\d_]*$|\$[a-z_]+$|\{\w+\}$|<[\w -]+(?:>|$)|%\w+%$|%s$|[*.…]+$)/.test(value)
  );
}

/** Whether a literal string stored under a name of this strength should be hidden. */
export function isSecretValue(value: string, strength: Strength): boolean {
  if (isPlaceholder(value.replace(/^(?:Bearer|Basic|Token) /i, ""))) return false;
  // The name of a variable or a file that holds the secret, or a version.
  if (/^(?:[A-Z]+(?:_[A-Z]+)*_(?:KEY|TOKEN|ID)|\.\.?\/[\w./-]+|[~^]?\d{1,3}(?:\.\d{1,3}){2,12})$/.test(value))
    return false;
  if (strength === "strong") return true;
  if (/\s/.test(value)) return /^[\w.-]+=\S{6}/.test(value);
  if (strength === "faint") {
    const mixed = /\d[_-]?[a-z]|[a-z][_-]?\d\d/i.test(value);
    return /^[\w+/=.~%|:-]{8,}$/.test(value) && (mixed || measureRandomness(value).whole >= 8);
  }
  return value.length >= 16 || (value.length >= 6 && /\d/.test(value) && /[a-z]/i.test(value));
}
