// host: any
// The rules of folds, handoffs and read_session that do not depend on the host.
import { expect, test } from "bun:test";
import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { noiseIn, useFolding } from "../support/folding.ts";
import { call, gate, refuse } from "../support/model.ts";
import { field } from "../support/opencode.ts";

const { oc, noisy, chatWith, run, nextRequest } = useFolding();

test("folds follow and contain one another, and come off in turn", async () => {
  const { chat } = await chatWith("a", "b", "c");
  await run(chat, "fold", "2");
  expect(await run(chat, "fold")).toContain("folded already");
  await noisy(chat, "d");
  await run(chat, "fold");
  expect(noiseIn(await nextRequest(chat))).toEqual(["a"]);
  await noisy(chat, "e");
  // The fourth turn from the end is inside the first fold.
  expect(await run(chat, "fold", `4 ${oc.script("Outer summary.")}`)).toStartWith(
    'Folded 5 turns, from "Look into <b>',
  );
  const outer = await nextRequest(chat);
  expect(outer.all.match(/Outer summary|stale cache|Look into <\w>/g)).toEqual([
    ...[..."abcde"].map((name) => `Look into <${name}>`),
    "Outer summary",
  ]);
  for (const noise of ["ae", "ade", "abcde"]) {
    await run(chat, "unfold");
    expect(noiseIn(await nextRequest(chat))).toEqual([...noise]);
  }
});

test("nothing is folded if the summary fails, is empty or is no smaller, or the request is wrong", async () => {
  const { chat } = await chatWith("x");
  const cases: [string, RegExp][] = [
    [oc.script(refuse(400, "Bad things")), /the summary failed.*Bad things/],
    [oc.script(" "), /Nothing was folded.*(empty|no (final )?(text|message|answer))/],
    [oc.script("long ".repeat(3000)), /no smaller/],
    ["2", /only 1 turn/],
    ["0", /whole number/],
    ["--help", /^Usage: \/fold/],
  ];
  for (const [text, cause] of cases) expect(await run(chat, "fold", text)).toMatch(cause);
  expect(noiseIn(await nextRequest(chat))).toEqual(["x"]);
});

test("the summary's fork falls back to another model", async () => {
  const { chat } = await chatWith("x");
  const keep = oc.script(({ model }) => (model === "alpha/main" ? refuse(402, "No credit") : "From beta."));
  expect(await run(chat, "fold", keep)).toStartWith("Folded 1 turn");
  expect((await nextRequest(chat)).all).toContain("From beta.");
});

test("a fold names a race that is still there, and not one that is discarded", async () => {
  const chat = await oc.chat();
  const isolate = async () => {
    const prompt = oc.script(oc.tools.write("isolated.txt", "x"));
    return field(await chat.call("fork_session", { prompt, isolate: true }), "race_id");
  };
  const [kept, discarded] = [await isolate(), await isolate()];
  await chat.command("forks", `discard ${discarded}`);
  await noisy(chat, "after");
  expect(await run(chat, "fold", `3 ${oc.script("Two tries.")}`)).toStartWith("Folded 3 turns");
  const [folded] = (await nextRequest(chat)).all.split("</folded_turns>");
  expect(folded.match(/(?<=^race_id: )\w+/gm)).toEqual([kept]);
  expect(folded.match(/^task_id: /gm)).toHaveLength(1);
});

test("read_session reads the chat's own fork with no model call, and no stranger's or side chat", async () => {
  const { chat, result } = await oc.fork([oc.tools.bash("echo de''tail"), "Done."]);
  const sessionID = field(result, "task_id");
  expect(await chat.call("read_session", { sessionID, query: "detail" })).toContain("(in a ");
  expect(await chat.call("read_session", { query: "detail" })).toStartWith("Nothing matches");
  expect(await (await oc.chat()).call("read_session", { sessionID })).toContain("is not a fork of this chat");
  await chat.command("side", oc.script("Aside."));
  const side = await oc.host.until(async () => (await chat.children()).find(({ id }) => id !== sessionID));
  expect(await chat.call("read_session", { sessionID: side.id })).toContain("is not a fork of this chat");
});

test.each([{}, { isolate: true }])("read_session keeps from a fork (%j) what its agent may not read", async (more) => {
  const chat = await oc.chat();
  await chat.say(oc.script(oc.tools.read("open.txt"), oc.tools.read("closed.txt")));
  const prompt = oc.script(call("read_session", { query: "-content" }));
  await chat.call("fork_session", { prompt, agent: "limited", ...more });
  expect((await oc.model.reached(prompt, 1)).results.join().match(/\w+-content/g)).toEqual(["open-content"]);
});

test("/handoff --to another tool names a missing program, or gives a command that runs it", async () => {
  const chat = await oc.chat();
  await chat.say("Some work.");
  await chat.command("handoff", "--to codex");
  const kept = /kept in (\S+)/.exec(await oc.toast("`codex` is not on PATH"))?.[1] ?? "";
  expect(readFileSync(kept, "utf8")).toContain("Some work.");

  const standIn = path.join(oc.sandbox.bin, "claude");
  writeFileSync(standIn, '#!/bin/sh\nprintf "%s|%s" "$#" "$1"\n');
  chmodSync(standIn, 0o755);
  await chat.command("handoff", "--to claude it's $HOME");
  const command = (await oc.toast("Run this")).split("\n").at(-1) ?? "";
  const printed = Bun.spawnSync(["/bin/sh", "-c", command], { env: oc.sandbox.env }).stdout.toString();
  expect(printed).toMatch(/^1\|<handoff>[\s\S]*Some work.[\s\S]*it's \$HOME$/);
});

test("a handoff lists each background fork once", async () => {
  const chat = await oc.chat();
  const pause = gate();
  const start = async (step) =>
    field(await chat.call("fork_session", { prompt: oc.script(step), background: true }), "task_id");
  const ids = [await start(pause.step), await start("Found it.")];
  await chat.received("Found it.");
  const message = oc.script("Taken over.");
  await chat.command("handoff", message);
  const { lastUser } = await oc.model.reached(message);
  expect(ids.map((id) => lastUser.split(id).length - 1)).toEqual([1, 1]);
  expect(lastUser.match(/Found it\.|running(?= )/g)?.slice(0, 2)).toEqual(["Found it.", "running"]);
  pause.open();
});

test("/handoff names what is wrong with a path, and answers --help", async () => {
  const chat = await oc.chat();
  for (const [text, cause] of [
    ["--from open.txt", "holds no chat"],
    ["--from cursor", "no such file"],
    ["--help", "Usage: /handoff [--from"],
  ]) {
    await chat.command("handoff", text);
    await oc.toast(cause);
  }
});
