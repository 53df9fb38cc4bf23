/**
 * `move`: to the next model, now. `wait`: a passing limit or outage, moved from only once the host gives up.
 * `stay`: the request's own fault, which another model would not mend.
 */
export type Remedy = "move" | "wait" | "stay";

type Row<Match = RegExp> = [remedy: Remedy, match: Match, source: string];

const STAND_INS = "the reported bodies in test/support/providers/";
const OPENCODE_1 = "OpenCode 1.19.5, where it turns provider errors into retries";
const OPENCODE_2 = "OpenCode 2.2.5, where it gives provider errors a type";
const OPENROUTER = "https://openrouter.ai/docs/api/reference/errors-and-debugging";
const ZAI = "https://docs.bigmodel.cn/cn/api/api-code";
const KIMI = "https://www.kimi.com/code/docs/en/kimi-code/error-reference.html";
const github = (issue: string): string => `https://github.com/${issue.replace("#", "/issues/")}`;

/** Codes that settle it whatever the status. Each is matched whole, in lower case. */
export const CODES: Row[] = [
  ["move", /^(insufficient_quota|usage_limit_reached|invalid_api_key|api_key_invalid)$/, STAND_INS],
  // Gemini's quota id. It asks for a short wait even when the day's quota is gone.
  ["move", /^generate\w*perday/, STAND_INS],
  ["move", /^(usage_not_included|billing_error|creditlimitexceeded|model_not_found)$/, OPENCODE_2],
  ["move", /^(authentication_error|permission_error|permission_denied)$/, OPENCODE_2],
  ["move", /^(freeusage|gousage|budget)limiterror$/, OPENCODE_2],
  ["move", /^provider\.(auth|no-route|(?!rate-)[\w-]+-limit)$/, OPENCODE_2],
  ["move", /^model_not_supported$/, github("github/copilot-cli#639")],
  ["move", /^model_decommissioned$/, github("egoist/whispo#10")],
  ["move", /^exceeded_current_quota_error$/, "https://forum.moonshot.ai/t/429-insufficient-balance/244"],
  // A locked or unpaid account, no such model, and the limits of a day, a plan or a month.
  ["move", /^(111[0-3]|1121|1211|1304|1308|1309|1310|1311)$/, ZAI],
  ["stay", /^(1261|1301)$/, ZAI],
  ["stay", /^context_length_exceeded$/, STAND_INS],
  ["stay", /^(content_filter|content_policy_violation|moderation_blocked|provider\.content-filter)$/, OPENCODE_2],
];

export const STATUSES: Row<(status: number) => boolean>[] = [
  ["move", (status) => [401, 402, 403].includes(status), OPENROUTER],
  // The model is retired, or was never there.
  ["move", (status) => status === 404, "https://github.com/BerriAI/litellm/pull/29685"],
  ["move", (status) => status === 410, github("NVIDIA/NemoClaw#11902")],
  ["wait", (status) => status === 408 || status === 429 || status >= 500, OPENROUTER],
  ["stay", (status) => status >= 400, OPENROUTER],
];

/** Codes that stand in for a status, which an error inside a stream lacks. */
export const STREAM_CODES: Row[] = [
  ["wait", /^(rate_limit_error|rate_limit_exceeded|resource_exhausted|unavailable)$/, STAND_INS],
  ["wait", /^(overloaded_error|server_error|server_is_overloaded|api_error|internal_error|slow_down)$/, OPENCODE_2],
  ["wait", /^(internalserver|modelstreamerror|serviceunavailable)exception$/, OPENCODE_2],
  ["wait", /^provider\.(rate-limit|quota|internal|transport|timeout)$/, OPENCODE_2],
  ["wait", /^throttlingexception$/, github("RooCodeInc/Roo-Code#5050")],
  ["wait", /^(1302|1303|1305|1312)$/, ZAI],
];

/** Whole phrases that say the account, the key or the model is of no more use. They hold even under a 400. */
export const LASTING_WORDS: Row[] = [
  ["move", /credit balance is too low|out of (extra usage|credit)|reached your specified api usage/, STAND_INS],
  ["move", /\b(organi[sz]ation|account) (has been|is|was) (disabled|suspended|deactivated|restricted)/, STAND_INS],
  ["move", /api key (is |has )?(not valid|invalid|expired)|(incorrect|invalid|expired) (x-)?api[ -]key/, STAND_INS],
  ["move", /usage limit (has been )?reached|free usage exceeded|to use codex with your chatgpt plan/, OPENCODE_1],
  ["move", /reached (your usage|the spend) limit|key appears to be invalid/, `${KIMI}; ${OPENCODE_2}`],
  ["move", /insufficient (balance|credits?|funds)\b/, github("continuedev/continue#9942")],
  ["move", /\bmodel .{0,100}does not exist or you do not have access/, github("Aider-AI/aider#2030")],
  ["move", /requires more credits/, github("anomalyco/opencode#12219")],
  ["move", /requested model is not (supported|available)/, github("anomalyco/opencode#34048")],
  ["move", /\bmodel .{0,100}has been decommissioned/, github("RightNow-AI/openfang#834")],
  ["move", /\bmodel .{0,100}reached (its|the) end of (its )?life/, github("NVIDIA/NemoClaw#11902")],
  ["move", /with on-demand throughput isn.t supported/, github("anthropics/claude-code#1466")],
  ["move", /user location is not supported/, "https://benchr.org/errors/gemini-failed-precondition"],
  // More than a whole minute's allowance, so no wait is long enough.
  ["move", /request too large for .{0,200}per min/, github("continuedev/continue#10218")],
];

/** For a limit or an outage that names no wait. The first match counts. */
export const LIMIT_WORDS: Row[] = [
  ["move", /free-models-per-day/, github("cline/cline#5301")],
  ["move", /(tokens|requests) per day/, github("Ivy-Interactive/Ivy-Tendril#1756")],
  ["wait", /per[ -](min|sec)/, STAND_INS],
  ["move", /exceeded your (current )?(token )?quota|insufficient[ _]quota/, STAND_INS],
  ["move", /quota exceeded\. check your plan/, OPENCODE_1],
  ["wait", /rate.?limit|overloaded|too many requests|try again later/, `${STAND_INS}; ${OPENCODE_1}`],
  ["wait", /too many tokens, please wait/, github("anthropics/claude-code#236")],
];
