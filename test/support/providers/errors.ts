// Errors of the three providers, with their bodies as users have reported them. Each is a step of a script.
import type { Reply } from "./wire.ts";

const plain = (status: number, message: string, retryAfter?: string): Reply => ({
  error: { status, message, headers: retryAfter ? { "retry-after": retryAfter } : undefined },
});

function openai(
  status: number,
  type: string,
  code: string | undefined,
  message: string,
  retryAfter?: string,
  more?: object,
): Reply {
  const body = { error: { message, type, param: null, code, ...more } };
  return { error: { status, message, body, headers: plain(status, message, retryAfter).error?.headers } };
}

function google(code: number, status: string, message: string, details: object[]): Reply {
  return { error: { status: code, message, body: { error: { code, message, status, details } } } };
}

const QUOTA =
  "You exceeded your current quota, please check your plan and billing details. For more information on this error,";
const OPENAI_QUOTA = `${QUOTA} read the docs: https://platform.openai.com/docs/guides/error-codes/api-errors.`;

const googleKey = (message: string): Reply =>
  google(400, "INVALID_ARGUMENT", message, [
    { "@type": "type.googleapis.com/google.rpc.ErrorInfo", reason: "API_KEY_INVALID", domain: "googleapis.com" },
  ]);

const googleQuota = (quotaId: string, retryDelay: string): Reply =>
  google(
    429,
    "RESOURCE_EXHAUSTED",
    `${QUOTA} head to: https://ai.google.dev/gemini-api/docs/rate-limits.\nPlease retry in ${retryDelay}.`,
    [
      { "@type": "type.googleapis.com/google.rpc.QuotaFailure", violations: [{ quotaId }] },
      { "@type": "type.googleapis.com/google.rpc.RetryInfo", retryDelay },
    ],
  );

export const ERRORS = {
  anthropic: {
    credit: plain(
      400,
      "Your credit balance is too low to access the Anthropic API. Please go to Plans & Billing to upgrade or purchase credits.",
    ),
    spendLimit: plain(
      400,
      "You have reached your specified API usage limits. You will regain access on 2027-01-01 at 00:00 UTC.",
    ),
    extraUsage: plain(400, "You're out of extra usage. Add more at claude.ai/settings/usage and keep going."),
    orgDisabled: plain(400, "This organization has been disabled."),
    subscription: plain(429, "This request would exceed your account's rate limit. Please try again later.", "9000"),
    rateLimit: plain(
      429,
      "This request would exceed the rate limit for your organization of 30,000 input tokens per minute. Reduce the prompt length or the maximum tokens requested, or try again later.",
      "1",
    ),
    overloaded: plain(529, "Overloaded"),
    overloadedInStream: plain(200, "Overloaded"),
    badKey: plain(401, "invalid x-api-key"),
  },
  openai: {
    quota: openai(429, "insufficient_quota", "insufficient_quota", OPENAI_QUOTA),
    quotaInStream: openai(200, "insufficient_quota", "insufficient_quota", OPENAI_QUOTA),
    subscription: openai(429, "usage_limit_reached", undefined, "The usage limit has been reached", undefined, {
      plan_type: "plus",
      resets_in_seconds: 13872,
    }),
    rateLimit: openai(
      429,
      "tokens",
      "rate_limit_exceeded",
      "Rate limit reached for gpt-5 in organization org-x on tokens per min (TPM): Limit 500000, Used 480000, Requested 30000. Please try again in 1s. Visit https://platform.openai.com/account/rate-limits to learn more.",
      "1",
    ),
    // Groq's wording. OpenAI's own links to its billing page too, for an account with no payment method.
    rateLimitWithLink: openai(
      429,
      "tokens",
      "rate_limit_exceeded",
      "Rate limit reached for model `openai/gpt-oss-120b` in organization `org_x` service tier `on_demand` on tokens per minute (TPM): Limit 8000, Used 5453, Requested 2697. Please try again in 1.125s. Need more tokens? Upgrade to Dev Tier today at https://console.groq.com/settings/billing",
      "2",
    ),
    overloaded: openai(
      503,
      "server_error",
      "server_is_overloaded",
      "Our servers are currently overloaded. Please try again later.",
    ),
    badKey: openai(
      401,
      "invalid_request_error",
      "invalid_api_key",
      "Incorrect API key provided: sk-proj-****. You can find your API key at https://platform.openai.com/account/api-keys.",
    ),
    // These three are made up, around real codes.
    retired: openai(
      404,
      "invalid_request_error",
      "model_not_found",
      "The model `gpt-x` does not exist or you do not have access to it.",
    ),
    unsupported: openai(400, "invalid_request_error", "model_not_supported", "The requested model is not supported."),
    badTool: openai(
      400,
      "invalid_request_error",
      "invalid_function_parameters",
      "Invalid schema for function 'billing_lookup'.",
    ),
  },
  google: {
    dailyQuota: googleQuota("GenerateRequestsPerDayPerProjectPerModel", "30000s"),
    rateLimit: googleQuota("GenerateContentInputTokensPerModelPerMinute", "1s"),
    overloaded: plain(503, "The model is overloaded. Please try again later."),
    badKey: googleKey("API key not valid. Please pass a valid API key."),
    expiredKey: googleKey("API key expired. Please renew the API key."),
  },
};
