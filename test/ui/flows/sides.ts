import { expect } from "bun:test";
import { writeFileSync } from "node:fs";
import path from "node:path";
import { gate, refuse } from "../../support/model.ts";
import { type Flow, no, type Tui } from "../../support/tui.ts";

async function openSide(tui: Tui) {
  if ((await tui.screen()).includes("Ask anything")) await tui.newChat();
  await tui.send(`/side why ${tui.oc.script("The side answer.")}`);
  await tui.see("The side answer.", "Side chat · main chat");
}

export function testSideChats(flow: Flow) {
  flow("a side chat answers while the main chat works, queues messages, and one key goes back", async (tui) => {
    const { oc } = tui;
    const [main, first] = [gate("Main is done."), gate("First side answer.")];
    await tui.send(`work ${oc.script(main.step)}`);
    await main.reached;
    await tui.send(`/side why ${oc.script(first.step)}`);
    await tui.see("Side chat · main chat: working", "Scripted main");
    await first.reached;
    await tui.send(`and then ${oc.script("Second side answer.")}`);
    first.open();
    await tui.see("Second side answer.");
    main.open();
    await tui.see("main chat: idle");
    await tui.press("Up");
    await tui.see("Main is done.", no("side answer"));
  });

  flow.anyHost("bare /side lists side chats, to close, restore and start one", async (tui) => {
    await openSide(tui);
    await tui.press("Up");
    await tui.see("Hello back.", no("side answer"));
    await tui.command("side");
    await tui.see("Side chats", "› ✓ btw: why");
    await tui.press("c");
    await tui.see("closed: why", "enter restore");
    await tui.press("n");
    await tui.see("Side chat · main chat", no("side answer"), no("Side chats"));
    await tui.command("side");
    await tui.see("› ✓ btw: new", "closed: why");
    await tui.press("Down", "Enter");
    await tui.see("The side answer.", "Side chat · main chat");
  });

  flow("in a side chat the user can quote the main chat, attach a file and change the model", async (tui) => {
    const { oc } = tui;
    await tui.send(`port ${oc.script("Port 8080.")}`);
    await tui.see("Port 8080.");
    await tui.send(`work ${oc.script("Main is done.")}`);
    await tui.see("Main is done.");
    await openSide(tui);
    await tui.complete("quote", "Quote a turn");
    await tui.see("› agent  Main is done.");
    await tui.press("Down", "Down", "Enter");
    await tui.see("> Port 8080.");
    await tui.switchModel("Scripted other");
    await tui.type("@notes.m");
    await tui.see("notes.md");
    await tui.press("Enter");
    const mark = oc.script("Use port 9090.");
    await tui.type("ac");
    await tui.press("Left");
    await tui.terminal.type("b");
    await tui.press("Right");
    await tui.send(` ${mark}`);
    const { model, lastUser } = await oc.model.reached(mark);
    expect(model).toBe("alpha/other");
    for (const part of ["> Port 8080.", "The launch is on Tuesday.", "abc"]) expect(lastUser).toContain(part);
    await tui.see("Use port 9090.");
  });

  flow("an edit in a side chat asks first, there", async (tui) => {
    const { oc } = tui;
    await openSide(tui);
    await tui.send(`edit ${oc.script(oc.tools.write("side.txt", "from the side\n"), "Use port 7070.")}`);
    await tui.see("Allow once", "side.txt");
    expect(oc.sandbox.read("side.txt")).toBeUndefined();
    await tui.press("Enter");
    await tui.see("Use port 7070.");
    expect(oc.sandbox.read("side.txt")).toBe("from the side\n");
  });

  flow.anyHost("a side chat's answer goes into the main prompt box, unsent", async (tui) => {
    await openSide(tui);
    await tui.complete("to-main", "Put an answer");
    await tui.see("› agent  The side answer.");
    await tui.press("Enter");
    await tui.see("Hello back.", /┃ +The side answer\./, "Scripted main");
    expect(tui.oc.model.requests.some(({ lastUser }) => lastUser.startsWith("The side answer"))).toBe(false);
    await tui.clearPrompt("The side answer.");
  });
}

export function testHandoffs(flow: Flow) {
  flow("/handoff --to a model leaves it selected for the first message, and links back", async (tui) => {
    const { oc } = tui;
    await tui.newChat();
    await tui.send("/handoff --to alpha/other");
    await tui.see("Handed off from", "Scripted other");
    const mark = oc.script("Carrying on.");
    await tui.send(`go ${mark}`);
    const { model, lastUser, body } = await oc.model.reached(mark);
    expect(model).toBe("alpha/other");
    expect(lastUser).toContain("Hello back.");
    expect(body.messages.filter(({ content }) => !content?.length)).toEqual([]);
    await tui.complete("back", "Go to the chat");
    await tui.lose("Handed off from");
    await tui.see("hello [script");
  });

  flow("/handoff to another tool, with no pane, shows the command to run", async (tui) => {
    writeFileSync(path.join(tui.oc.sandbox.bin, "claude"), "#!/bin/sh\n", { mode: 0o755 });
    await tui.newChat();
    await tui.send("/handoff --to claude");
    await tui.see("Run this to carry on in Claude Code:", "cd /", /claude\s+"\$\{?m/);
    await tui.escape("Run this to carry on");
  });

  flow("the terminal follows a fallback", async (tui) => {
    const { oc } = tui;
    const answer = ({ model }) => (model === "beta/main" ? "Answered by beta." : refuse(402, "Out of credit"));
    await tui.send(`try ${oc.script(answer)}`);
    await tui.see("Handed off from", "Answered by beta.", "Scripted main beta");
  });
}
