/** For a look at something that may be missing or closed to us, where the cause makes no difference. */
export function tryOr<T>(fallback: T, look: () => T): T {
  try {
    return look();
  } catch {
    return fallback;
  }
}
