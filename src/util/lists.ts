/** Drops the empty ones, so that a list can be written with `condition && text` among its items. */
export const present = (texts: (string | false | undefined)[]): string[] => texts.filter((text) => !!text) as string[];

/** For a stored list that is left out when it is empty. */
export const ifAny = <T>(items: T[] | undefined): T[] | undefined => (items?.length ? items : undefined);
