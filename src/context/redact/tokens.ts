// Secrets known by their shape, or by what comes before them.
import { isPlaceholder } from "./names.ts";
import { widen } from "./random-tokens.ts";
import { type SecretSpan, scan, scanWords } from "./spans.ts";

/**
 * Vendors that secretlint lacks, and looser forms of the commonest ones, so that a cut-off token is caught too.
 * Each gives only a token's start and least length: the rest of the word goes with it.
 */
const VENDOR = new RegExp(
  [
    String.raw`sk-(?:(?:ant|proj|svcacct|admin|or)-[\w-]{20}|[A-Za-z\d]{20})`,
    String.raw`[sr]k_(?:live|test)_[A-Za-z\d]{12}`,
    String.raw`gh[pousr]_[A-Za-z\d]{20}`,
    String.raw`github_pat_\w{20}`,
    String.raw`gl(?:pat|ptt|[a-z]{1,3}t)-(?=[\w-]{0,20}[A-Z\d])[\w-]{20}`,
    String.raw`A[KS]IA[A-Z\d]{16}`,
    String.raw`AIza[\w-]{30}`,
    String.raw`(?:GOCSPX-|ya29\.|pypi-AgE|sb_secret_|sntry[su]_|AGE-SECRET-KEY-|ATATT3)[\w-]{20}`,
    String.raw`(?:whsec_|xai-|pplx-|r8_|sbp_|do[opr]_v1_)[A-Za-z\d]{24}`,
    String.raw`(?:xox[abeoprs]|xapp)-\d[\w-]{9}`,
    String.raw`pul-[a-f\d]{40}`,
    String.raw`SG\.[\w-]{22}\.[\w-]{20}`,
  ].join("|"),
  "g",
);
const JWT = /eyJ[\w-]{8,}(\.[\w-]{2,}(?:\.[\w-]+){0,3})?/g;
const BEARER = /bearer[ \t]{1,8}([\w.~+/-]{8,}=*)/gi;
const URL_USER =
  /:\\?\/\\?\/([^\s:/"\\]{0,256})(?::(?!\d{1,5}\?\w{1,64}=)([^\s/"\\]{1,1024}|[^\s\d/"\\@][^\s"\\@]{1,128}))?@(?=[\w[$%{/<])/g;
/** Whoever has such an address can post to it. */
const WEBHOOK =
  /https:\/\/(?:[\w.-]{0,64}hooks?\.[\w.-]{1,64}|[\w.-]{1,64}\/api\/webhooks)\/[\w@/-]{0,256}?[A-Za-z\d]{24}[\w@/-]*/g;
const MAILCHIMP = /(?<![\da-f])[\da-f]{32}-us\d{1,2}\b/g;
const FLAG = /--(?:password|passphrase|token|api-key|secret|client-secret) ["']?([^\s"'\\-][^\s"'\\]{3,})/g;
/** These flags mean a password only to these programs. */
const SHORT_FLAG =
  /(?<![\w/-])(?:(?:mysql|mariadb)[\w-]{0,8}(?: [^\n|;&]{0,200}?)? -p(?!\d+:\d)|(?:sshpass|(?:docker|podman) login[^\n|;&]{0,200}?) -p |redis-cli[^\n|;&]{0,200}? -a )["']?([^\s"'\\`]{4,})/g;
const CURL_USER = / (?:-u|--user) ["']?[\w.@-]{1,128}:([^\s"'\\]+)/g;

const hasDigit = (text: string): boolean => /\d/.test(text);

export function findCredentials(text: string): SecretSpan[] {
  /** The secret that `pick` names ends `tail` characters before the match does. */
  const find = (
    pattern: RegExp,
    pick: (match: RegExpExecArray) => string | false | undefined,
    tail = 0,
  ): SecretSpan[] =>
    scan(text, pattern, (match) => {
      const [secret, end] = [pick(match), pattern.lastIndex - tail];
      return secret && !isPlaceholder(secret) ? [end - secret.length, end] : undefined;
    });
  return [
    ...scanWords(text, VENDOR, (span) => widen(text, span)),
    ...find(JWT, ([token, payload]) => payload && token),
    ...find(MAILCHIMP, ([key]) => key),
    ...find(WEBHOOK, ([url]) => url),
    ...find(BEARER, ([, token = ""]) => (hasDigit(token) || token.length >= 20) && token),
    // A long user name with no password is a token, as in `https://<token>@host`.
    ...find(URL_USER, ([, user = "", password]) => password ?? (/^\w{20,}$/.test(user) && hasDigit(user) && user), 1),
    ...find(FLAG, ([, value = ""]) => (hasDigit(value) || value.length >= 16) && value),
    ...find(SHORT_FLAG, ([, value]) => value),
    ...find(
      CURL_USER,
      ({ 1: secret, index }) => text.slice(Math.max(0, index - 200), index).includes("curl") && secret,
    ),
  ];
}
