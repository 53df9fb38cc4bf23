/** Drops the empty ones, so that a list can be written with `condition && text` among its items. */
export const present = (texts: (string | false | undefined)[]): string[] => texts.filter((text) => !!text) as string[];

/** For a stored list that is left out when it is empty. */
export const ifAny = <T>(items: T[] | undefined): T[] | undefined => (items?.length ? items : undefined);

export const hasEqual = <T>(items: T[], item: T): boolean => items.some((other) => Bun.deepEquals(other, item));

/** As a `Set` would leave them, but by value. */
export const distinct = <T>(items: T[]): T[] => items.filter((item, at) => !hasEqual(items.slice(0, at), item));

/** The start of a list that may be too long to store, and its whole length. */
export type Some<T> = { first: T[]; count: number };

export const takeSome = <T>(items: T[], most: number): Some<T> => ({
  first: items.slice(0, most),
  count: items.length,
});
