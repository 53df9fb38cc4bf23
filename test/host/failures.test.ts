import { expect, test } from "bun:test";
import fc from "fast-check";
import { classifyFailure } from "../../src/host/failures.ts";

const QUOTA = "You exceeded your current quota, please check your plan and billing details.";
const gemini = (quotaId, retryDelay) => ({ details: [{ violations: [{ quotaId }] }, { retryDelay }] });
const GROQ = "Rate limit reached for model `m` on tokens per minute (TPM): Limit 8000.";
const UPSELL = "Need more tokens? Upgrade to Dev Tier today at https://console.groq.com/settings/billing";

// The remedy, the status, the message, the body's other fields, and the retry-after header in seconds.
const ERRORS = [
  ["move", 400, "Your credit balance is too low to access the Anthropic API. Please go to Plans & Billing."],
  ["move", 400, "You have reached your specified API usage limits. You will regain access on 2027-01-01."],
  ["move", 400, "You're out of extra usage. Add more at claude.ai/settings/usage and keep going."],
  ["move", 400, "This organization has been disabled."],
  ["move", 429, "This request would exceed your account's rate limit.", { type: "rate_limit_error" }, 9000],
  ["wait", 429, "This request would exceed the rate limit of 30,000 input tokens per minute.", {}, 1],
  ["wait", 529, "Overloaded", { type: "overloaded_error" }],
  ["move", 401, "invalid x-api-key", { type: "authentication_error" }],
  ["stay", 400, "prompt is too long: 215000 tokens > 200000 maximum"],
  ["move", 429, QUOTA, { code: "insufficient_quota" }],
  ["move", 429, "The usage limit has been reached", { type: "usage_limit_reached", resets_in_seconds: 13872 }],
  ["wait", 429, `${GROQ} Please try again in 1.125s. ${UPSELL}`, { code: "rate_limit_exceeded" }, 2],
  ["wait", 429, `${GROQ} Please try again in 340ms. ${UPSELL}`],
  ["move", 429, `Rate limit reached on tokens per day (TPD). Please try again in 9m38.016s. ${UPSELL}`],
  ["move", 413, `Request too large for model \`m\` on tokens per minute (TPM): Limit 6000. ${UPSELL}`],
  ["wait", 503, "Our servers are currently overloaded. Please try again later."],
  ["stay", 400, "Your input exceeds the context window of this model.", { code: "context_length_exceeded" }],
  ["move", 429, `${QUOTA}\nPlease retry in 30000s.`, gemini("GenerateRequestsPerDayPerProjectPerModel", "30000s")],
  ["wait", 429, `${QUOTA}\nPlease retry in 41.2s.`, gemini("GenerateContentInputTokensPerModelPerMinute", "41s")],
  ["move", 400, "API key not valid. Please pass a valid API key.", { details: [{ reason: "API_KEY_INVALID" }] }],
  ["move", 400, "API key expired. Please renew the API key.", { details: [{ reason: "API_KEY_INVALID" }] }],
  ["move", 400, "User location is not supported for the API use."],
  ["move", 404, "The model `old` does not exist or you do not have access to it.", { code: "model_not_found" }],
  ["move", 400, "The requested model is not supported.", { code: "model_not_supported" }],
  ["move", 400, "The model `old` has been decommissioned and is no longer supported."],
  ["move", 402, "This request requires more credits, or fewer max_tokens."],
  ["move", 429, "Rate limit exceeded: free-models-per-day. Add 10 credits to unlock 1000 free model requests per day"],
  ["wait", 429, "Too many tokens, please wait before trying again."],
  ["move", 429, "Too many tokens per day, please wait before trying again."],
  ["move", 402, "Insufficient Balance"],
  ["move", 429, "Insufficient balance or no resource package. Please recharge.", { code: "1113" }],
  ["wait", 429, "[1302][Rate limit reached for requests]", { code: "1302" }],
  ["move", 429, "Your account org-1 is suspended due to insufficient balance, please recharge your account"],
  ["wait", 429, "The engine is currently overloaded"],
  ["move", 429, "Free usage exceeded, subscribe to Go", { type: "FreeUsageLimitError" }],
  ["stay", 400, "Invalid schema for function 'billing_lookup': 'quota' is not of type 'object'."],
  ["stay", 400, "tools.3.custom.name: insufficient_quota and usage_limit_reached must be unique"],
  ["stay", 400, 'Invalid description "says whether the account is suspended or out of credit". Try again in 5s.'],
];

test.each(ERRORS.map((row) => [row[0], row[1], row[2], row[3], row[4]]))("%s on %d %s", (...row) => {
  const [remedy, status, message, fields, seconds] = row;
  const retryAfterMs = seconds && seconds * 1000;
  const body = JSON.stringify({ error: { message, ...fields } });
  expect(classifyFailure({ status, message, body, retryAfterMs })).toBe(remedy);
  expect(classifyFailure({ status, message, retryAfterMs })).toBe(remedy);
  // A retry on 1.x: the message, and the header's wait or else the host's own.
  if (status === 429 || status >= 500)
    expect(classifyFailure({ message, retryAfterMs: retryAfterMs ?? 2200 })).toBe(remedy);
});

test("a code in the body decides, whatever the message says", () => {
  const classify = (status, error) => classifyFailure({ status, message: "Provider returned error", body: { error } });
  expect(classify(429, gemini("GenerateRequestsPerDayPerProjectPerModel-FreeTier", "20s"))).toBe("move");
  expect(classify(429, { type: "exceeded_current_quota_error" })).toBe("move");
  expect(classify(429, { resets_in_seconds: 4000 })).toBe("move");
  expect(classify(400, { metadata: { raw: '{"error":{"code":"model_not_found"}}' } })).toBe("move");
  expect(classify(403, { code: "content_filter" })).toBe("stay");
  expect(classify(422, { detail: [{ input: { code: "insufficient_quota" } }] })).toBe("stay");
});

test("a short retry-after outweighs talk of quota", () => {
  expect(classifyFailure({ status: 429, message: QUOTA, retryAfterMs: 7000 })).toBe("wait");
  expect(classifyFailure({ message: QUOTA, retryAfterMs: 990 })).toBe("wait");
});

test("an error inside a stream has no status", () => {
  const classify = (error) => classifyFailure({ message: JSON.stringify({ type: "error", error }) });
  expect(classify({ type: "overloaded_error", message: "Hm" })).toBe("wait");
  expect(classify({ type: "insufficient_quota", message: "Hm" })).toBe("move");
  expect(classify({ code: 502, message: "Hm" })).toBe("wait");
  expect(classify({ type: "invalid_request_error", message: "Hm" })).toBe("stay");
  expect(classifyFailure({ code: "provider.transport", message: "Hm" })).toBe("wait");
  expect(classifyFailure({ code: "provider.free-limit", message: "Hm" })).toBe("move");
});

test("no tool name or body turns a bad request into a move", () => {
  const word = fc.constantFrom("billing", "quota", "insufficient", "credit", "balance", "usage", "limit", "reached");
  fc.assert(
    fc.property(fc.array(word, { minLength: 1 }), fc.jsonValue(), (words, input) => {
      const message = `Invalid schema for function ${words.join("_")}: '${words.join(" ")}' is not allowed.`;
      return classifyFailure({ status: 400, message, body: { error: { message, input } } }) === "stay";
    }),
    { seed: 13 },
  );
});
