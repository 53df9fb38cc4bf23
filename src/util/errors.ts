export type RefusalCode =
  /** The request is malformed, or its parts do not go together. */
  | "invalid"
  | "not-found"
  /** By a permission rule, a guard or the user. */
  | "denied"
  /** A budget, or a stated limit on size or number. */
  | "over-limit"
  /** It may work once something that is running has ended. */
  | "busy"
  /** The files or the records are not in the state that it needs. */
  | "conflict"
  /** Not on this machine, host or repository, or switched off. */
  | "unsupported"
  /** Something stored is damaged, or of a newer format. */
  | "unreadable"
  /** Something that it relies on was tried, and failed. */
  | "failed";

/** A request we decline. The message is fit to show as it is; code decides by `code` alone. */
export class Refusal extends Error {
  override name = "Refusal";

  constructor(
    message: string,
    readonly code: RefusalCode,
  ) {
    super(message);
  }
}

export function messageOf(error: unknown): string {
  if (typeof error === "string") return error;
  if (typeof error !== "object" || error === null) return String(error);
  const { message, data } = error as { message?: unknown; data?: { message?: unknown } };
  if (typeof message === "string" && message) return message;
  return typeof data?.message === "string" ? data.message : JSON.stringify(error);
}

/** The `code` of a system error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | null | undefined)?.code;
  return typeof code === "string" ? code : undefined;
}
