/** The first item that passes `test`. Nothing after it is read. */
export async function findFirst<T>(items: AsyncIterable<T>, test = (_: T): unknown => true): Promise<T | undefined> {
  for await (const item of items) if (test(item)) return item;
  return undefined;
}
