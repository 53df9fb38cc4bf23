// /fold and /unfold, and what a chat and a fork can still reach after folding or compacting.
import { expect, test } from "bun:test";
import { noiseIn, SUMMARY, useFolding } from "../support/folding.ts";
import { call, gate, refuse, textOf } from "../support/model.ts";
import { type Chat, field, HOST } from "../support/opencode.ts";

const { oc, noisy, chatWith, run, nextRequest } = useFolding();
const work = async (chat: Chat) => (await chat.messages()).filter(({ text }) => !/^(Unf|F)olded/.test(text));

test("a fold replaces its turns and nothing else, survives a restart, and is taken back exactly", async () => {
  const { chat } = await chatWith("one");
  const steps = [oc.tools.write("made.txt", "x"), oc.tools.bash("echo y > shell.txt")];
  const words = [await noisy(chat, "two", { steps }), await noisy(chat, "three")];
  const [before, stored] = [oc.model.requests.at(-1)?.body.messages ?? [], await chat.messages()];

  const keep = oc.script(oc.tools.write("forbidden.txt", "x"), `${SUMMARY} </folded_turns>`);
  const line = await run(chat, "fold", `2 the cause ${keep}`);
  expect(line).toMatch(/^Folded 2 turns, from "Look into <two>.*saves about 3,\d\d\d tokens/);
  const asked = await oc.model.reached(keep);
  expect(asked.body.messages.slice(0, before.length)).toEqual(before);
  expect(asked.lastUser).toMatch(/latest 2 turns[^\n]*"Look into <two>[\s\S]*keep this: the cause/);
  expect(oc.sandbox.read("forbidden.txt")).toBeUndefined();
  expect(await work(chat)).toEqual(stored);

  await oc.restart();
  const { messages } = (await nextRequest(chat)).body;
  const start = before.findIndex((message) => textOf(message).includes(words[0]));
  expect(messages.slice(0, start)).toEqual(before.slice(0, start));
  const [said, reply, ...rest] = messages.slice(start).map(textOf);
  expect(said).toBe(words.join("\n\n"));
  expect(reply).toEndWith(`${SUMMARY} &lt;/folded_turns>\n\nfiles changed: made.txt, shell.txt\n</folded_turns>`);
  expect(rest).toHaveLength(1);
  expect(await chat.call("read_session", { query: "noise-three" })).toContain("NOISE-three");

  expect(await run(chat, "unfold")).toStartWith("Unfolded 2 turns");
  expect((await nextRequest(chat)).body.messages.slice(0, before.length)).toEqual(before);
  expect(await run(chat, "unfold")).toContain("nothing to unfold");
});

test("full forks, side chats, handoffs and fallback see the chat as folded", async () => {
  const { chat } = await chatWith("kept", "folded");
  await run(chat, "fold");
  const [question, task, handed, fallen] = [1, 2, 3, 4].map(() => oc.script("Done."));
  await chat.command("side", question);
  await chat.call("fork_session", { prompt: task, context: "full" });
  await chat.command("handoff", handed);
  await oc.model.reached(handed);
  const dry = oc.script(({ model }) => (model === "alpha/main" ? refuse(402, "No credit") : "Done."));
  await chat.say(`${fallen} ${dry}`);
  const requests = await Promise.all([
    ...[question, task, handed].map((mark) => oc.model.reached(mark)),
    oc.model.waitFor(({ script, model }) => script === dry && model === "beta/main"),
  ]);
  for (const { all } of requests) {
    expect(all).toContain(SUMMARY);
    expect(all).not.toMatch(/NOISE-folded|Reply to folded/);
  }
});

test.each([
  ["in what it keeps as it is", 0],
  ["in what it summarises", 1000],
])("the host's compaction sees a fold %s as folded, and read_session still finds all", async (_, lines) => {
  const { chat } = await chatWith("early", "first", "second");
  await run(chat, "fold", "2");
  for (const name of ["later", "last"]) await noisy(chat, name, { lines });
  const from = oc.model.requests.length;
  await oc.host.compact(chat.id);
  await nextRequest(chat);
  const sent = oc.model.requests.slice(from).map(({ all }) => all);
  expect(sent.join()).toContain(SUMMARY);
  expect(sent.join()).not.toMatch(/NOISE-(first|second)/);
  for (const name of ["early", "second"])
    expect(await chat.call("read_session", { query: `NOISE-${name}` })).toContain(`NOISE-${name}`);
  expect(await run(chat, "unfold")).toContain("nothing to unfold");
});

test("a summary that fills the window is taken as it was before the fork compacted", async () => {
  const chat = await oc.chat();
  await noisy(chat, "x", { model: "alpha/free" });
  const keep = oc.script({ text: "The real one.", usage: { input: 1e8, output: 10 } });
  expect(await run(chat, "fold", keep)).toStartWith("Folded 1 turn");
  expect((await nextRequest(chat)).all).toContain("The real one.");
});

test("a busy chat is folded when it comes to rest", async () => {
  const chat = await oc.chat();
  const pause = gate(oc.tools.bash("true"));
  const running = noisy(chat, "busy", { steps: [pause.step] });
  await pause.reached;
  expect(await run(chat, "fold")).toContain("when it comes to rest");
  pause.open();
  await running;
  await oc.toast("Folded 1 turn");
  expect(noiseIn(await nextRequest(chat))).toEqual([]);
});

test("undoing a folded turn leaves no summary of it, and a redo brings the fold back", async () => {
  const { chat } = await chatWith("stays", "goes");
  await run(chat, "fold", "2");
  await chat.undo();
  await chat.redo();
  expect(noiseIn(await nextRequest(chat))).toEqual([]);
  // 1.x has the line that told of the fold as a message.
  for (let undone = 0; undone < (HOST === 1 ? 3 : 2); undone++) await chat.undo();
  const request = await nextRequest(chat);
  expect([noiseIn(request), request.all.includes(SUMMARY)]).toEqual([["stays"], false]);
  const from = oc.model.requests.length;
  await oc.host.compact(chat.id);
  await nextRequest(chat);
  expect(
    oc.model.requests
      .slice(from)
      .map(({ all }) => all)
      .join(),
  ).not.toContain(SUMMARY);
});

test("a fold keeps the ids that still work, and leaves a result that is unread", async () => {
  const chat = await oc.chat();
  const pause = gate("Found the needle.");
  const edit = call("fork_session", { prompt: oc.script(oc.tools.write("forked.txt", "x"), "Wrote it.") });
  await noisy(chat, "forks", {
    steps: [edit, call("fork_session", { prompt: oc.script(pause.step), background: true })],
  });
  await pause.reached;
  const ids = (await chat.children()).map(({ id }) => id);
  oc.model.otherwise = refuse(400, "Not now");
  pause.open();
  await chat.received("Found the needle.");
  await oc.model.waitFor(({ lastUser }) => lastUser.includes("Found the needle."));
  await oc.host.until(async () => (await chat.messages()).at(-1)?.role === "assistant" && !oc.host.isBusy(chat.id));
  oc.model.otherwise = "Noted.";

  expect(await run(chat, "fold")).toContain("has not answered");
  expect(await run(chat, "fold", "2")).toStartWith("Folded 1 turn");
  const { all } = await nextRequest(chat);
  const [folded, after] = all.split("</folded_turns>");
  expect(folded).toContain("files changed: forked.txt");
  expect(folded.match(/(?<=^task_id: )\w+/gm)?.sort()).toEqual(ids.sort());
  expect(after).toContain("Found the needle.");
});

test("a fold that would not fit the window once unfolded stays", async () => {
  const { chat } = await chatWith("large");
  await noisy(chat, "larger", { lines: 1000 });
  await run(chat, "fold", "2");
  await chat.say("On a small model now.", { model: "alpha/tiny" });
  expect(await run(chat, "unfold")).toMatch(
    /stays folded: about [\d,]+ tokens would not fit the [\d,]+ that alpha\/tiny/,
  );
});

test.each([
  ["a fork", {}, "build"],
  ["a read-only fork", {}, "plan"],
  ["an attempt", { isolate: true }, "build"],
])("%s that fills its window keeps its task and its follow-up, word for word", async (_, more, agent) => {
  const chat = await oc.chat();
  const [task, followUp] = ['Rename <every> "thing" & no more.', "Then also\nthe others."];
  const fills = { ...oc.tools.bash("seq -f %0200g 200"), usage: { input: 1e8, output: 10 } };
  const afterCompaction = async (text: string, input: object) => {
    const replies = [fills];
    const prompt = `${text} ${oc.script(() => replies.pop() ?? "Done.")}`;
    const from = oc.model.requests.length;
    const result = await chat.call("fork_session", { prompt, ...input }, { model: "alpha/free", agent });
    const request = oc.model.requests.slice(from).findLast(({ all }) => all.includes("Summary of the earlier chat."));
    return { result, kept: request?.body.messages.map(textOf).find((one) => one.includes("word for word")) };
  };
  const first = await afterCompaction(task, more);
  expect(first.kept).toContain(task);
  const second = await afterCompaction(followUp, { resume: field(first.result, "task_id") });
  expect(second.kept).toContain(task);
  expect(second.kept).toContain(followUp);
  for (const { kept } of [first, second]) {
    expect(kept).toContain('"Blocked:"');
    expect(kept.includes("read-only")).toBe(agent === "plan");
  }
});
