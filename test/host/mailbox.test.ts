import { expect, test } from "bun:test";
import { type Letter, Mailbox } from "../../src/host/mailbox.ts";

const mailbox = new Mailbox();

/** A chat that is busy until `free` is called. */
function busyChat(post: (letters: Letter[]) => void = () => {}) {
  const { promise, resolve } = Promise.withResolvers<void>();
  const posts: string[][] = [];
  const carrier = {
    untilFree: () => promise,
    async post(letters: Letter[]) {
      posts.push(letters.map(({ key }) => key));
      post(letters);
    },
  };
  const id = crypto.randomUUID();
  const deliver = (key: string, more: object = {}) =>
    mailbox.send(id, { key, text: key, wake: false, ...more }, carrier);
  return { id, posts, deliver, free: () => resolve() };
}

test("what waits goes in one post, in order, once for each key, and without what is no longer wanted", async () => {
  const { posts, deliver, free } = busyChat();
  const sent = [deliver("a", { wake: true }), deliver("b", { isWanted: () => false }), deliver("a"), deliver("c")];
  free();
  await Promise.all(sent);
  expect(posts).toEqual([["a", "c"]]);
});

test("a post that fails tells each sender, and the next one goes through", async () => {
  const { deliver, free } = busyChat((letters) => {
    if (letters.length > 1) throw new Error("Refused.");
  });
  const sent = Promise.allSettled([deliver("a"), deliver("b")]);
  free();
  expect((await sent).map(({ status }) => status)).toEqual(["rejected", "rejected"]);
  await expect(deliver("a")).resolves.toBeUndefined();
});

test("a note that went with the user's message is not posted again", async () => {
  const { id, posts, deliver, free } = busyChat();
  const sent = [deliver("note"), deliver("result", { wake: true })];
  for (const letter of mailbox.takeQuiet(id)) letter.stored();
  free();
  await Promise.all(sent);
  expect(posts).toEqual([["result"]]);
});
