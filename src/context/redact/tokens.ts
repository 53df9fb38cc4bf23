import { isPlaceholder } from "./names.ts";
import { widen } from "./random-tokens.ts";
import { type Span, startsWord } from "./spans.ts";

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
const CURL_USER = / (?:-u|--user) ["']?[\w.@-]{1,128}:([^\s"'\\]+)/g;

const hasDigit = (text: string): boolean => /\d/.test(text);

export function findVendorTokens(text: string): Span[] {
  const spans: Span[] = [];
  VENDOR.lastIndex = 0;
  for (let match = VENDOR.exec(text); match; match = VENDOR.exec(text)) {
    const starts = startsWord(text, match.index);
    VENDOR.lastIndex = starts ? widen(text, [match.index, VENDOR.lastIndex])[1] : match.index + 1;
    if (starts) spans.push([match.index, VENDOR.lastIndex]);
  }
  return spans;
}

/** Secrets known by their shape or by what comes before them. */
export function findCredentials(text: string): Span[] {
  const spans: Span[] = [];
  const scan = (pattern: RegExp, pick: (match: RegExpExecArray) => string | false | undefined, tail = 0): void => {
    pattern.lastIndex = 0;
    for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
      const secret = pick(match);
      const end = pattern.lastIndex - tail;
      if (secret && !isPlaceholder(secret)) spans.push([end - secret.length, end]);
    }
  };
  scan(JWT, ([token, payload]) => payload && token);
  scan(MAILCHIMP, ([key]) => key);
  scan(WEBHOOK, ([url]) => url);
  scan(BEARER, ([, token = ""]) => (hasDigit(token) || token.length >= 20) && token);
  // A long user name with no password is a token, as in `https://<token>@host`.
  scan(URL_USER, ([, user = "", password]) => password ?? (/^\w{20,}$/.test(user) && hasDigit(user) && user), 1);
  scan(FLAG, ([, value = ""]) => (hasDigit(value) || value.length >= 16) && value);
  scan(CURL_USER, ({ 1: password, index }) => text.slice(Math.max(0, index - 200), index).includes("curl") && password);
  return spans;
}
