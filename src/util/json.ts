import { tryOr } from "./try-or.ts";

/** Undefined for text that is not JSON. */
export const parseJson = (text: string): unknown => tryOr(undefined, () => JSON.parse(text));
