import { expect } from "bun:test";
import { call, gate, refuse } from "../../support/model.ts";
import { waitUntil } from "../../support/multiplexers.ts";
import { type Flow, no } from "../../support/tui.ts";
import { QUERY } from "./project.ts";

export function testResults(flow: Flow) {
  flow("a fork's summary and files show by the prompt, and its change is read, undone and put back", async (tui) => {
    const { oc } = tui;
    const { sandbox, tools } = oc;
    const fixed = QUERY.replace("scan", "byEmail");
    const steps = oc.script(
      tools.bash("sed -i s/scan/byEmail/ query.ts"),
      tools.write("new.txt", "new\n"),
      "It scanned every row.",
    );
    await tui.send(`/fork fix that ${oc.script(call("fork_session", { prompt: `Fix ${steps}` }), "Over to you.")}`);
    await tui.see(
      "Over to you.",
      /✓ Fork done: fix that.*\n +It scanned every row\. *\n +Changed: new\.txt, query\.ts/,
    );
    await tui.see(/ctrl\+y diff, undo +330 tokens of work, 10 came back/);
    await tui.press("C-y");
    await tui.see("It scanned every row.", "[x] new.txt added +1", "u undo");
    await tui.press("Right");
    await tui.see("- const rows = scan", "+ const rows = byEmail");
    // The colour changes right after a keyword.
    const inColour = () => tui.terminal.run("capture-pane", "-p", "-e");
    await waitUntil(inColour, (screen) => screen.includes("mexport\x1b["), 45_000);
    await tui.press("u");
    await tui.see("Undid the change", "Undone: new.txt, query.ts", "a put back");
    expect([sandbox.read("query.ts"), sandbox.read("new.txt")]).toEqual([QUERY, undefined]);
    await tui.press("a");
    await tui.see("Put back the change", "Changed: new.txt");
    await tui.press("Space", "u");
    await tui.see("1 file changed: new.txt");
    expect([sandbox.read("query.ts"), sandbox.read("new.txt")]).toEqual([fixed, undefined]);
    await tui.escape("esc back");
    await tui.see("Over to you.", no("It scanned"));
  });

  flow.anyHost("a file of unknown author is set apart, and undone only by its own tick and key", async (tui) => {
    const { oc } = tui;
    const { sandbox, tools } = oc;
    // Both commands run as the file is written, and neither names it.
    const commands = [
      'until [ -e "$HOME/waiting" ]; do sleep 0.05; done; sh check.sh >> "$(echo notes).md"; rm "$HOME/waiting"',
      'touch "$HOME/waiting"; sh -c \'while [ -e "$HOME/waiting" ]; do sleep 0.05; done\'',
    ];
    const calls = commands.map((command, index) => ({
      name: "fork_session",
      input: { prompt: `Job ${index} ${oc.script(tools.bash(command), `Did job ${index}.`)}` },
    }));
    await tui.send(`go ${oc.script({ calls }, "Back in the chat.")}`);
    await tui.see("Back in the chat.", "Did job 0.", "Did job 1.", "Author unknown: notes.md");
    await tui.press("C-y");
    await tui.see(/Author unknown.*: notes\.md/, "[ ] notes.md ? author unknown");
    await tui.press("u");
    await tui.see("No file is ticked");
    await tui.press("Space");
    await tui.confirm("u", ["may have written notes.md", "y undo"], "y");
    await tui.see("Undid the change");
    expect(sandbox.read("notes.md")).toBe("The launch is on Tuesday.\n");
    await tui.escape("esc back");
  });

  flow("a failed or blocked fork gets no tick, and a result goes with the user's next message", async (tui) => {
    const { oc } = tui;
    await tui.callTool("fork_session", { prompt: `Doomed ${oc.script(refuse(400, "No such luck."))}` });
    await tui.see("Back in the chat.", /✗ Fork failed: Doomed.*\n +No such luck/, no("✓"));
    await tui.callTool("fork_session", { prompt: `Choose ${oc.script("Blocked: tabs or spaces?")}` }, "It asks.");
    await tui.see("It asks.", /\? Fork blocked: Choose.*\n +Blocked: tabs or spaces\?/, no("✗ Fork failed"));
    await tui.press("C-y");
    await tui.see("f answer");
    await tui.press("f");
    await tui.see("Follow up: Choose");
    await tui.send(`tabs ${oc.script("Used tabs.")}`);
    await tui.see("✓ Fork done: Choose", "Used tabs.");
    await tui.escape("esc back");
  });

  flow("a key sends a fork to the background, and its result is found again from any chat", async (tui) => {
    const { oc } = tui;
    const end = gate("The lexer drops the last token.");
    await tui.callTool("fork_session", { prompt: `Study the zebra lexer ${oc.script(end.step)}` });
    await end.reached;
    await tui.see("ctrl+b background");
    await tui.press("C-b");
    await tui.see("Back in the chat.", "● Study the zebra", no("ctrl+b"));
    end.open();
    await tui.see("Noted.", "✓ Fork done: Study the zebra", "The lexer drops the last token.");

    await tui.goHome();
    await tui.command("forks");
    await tui.see(/Forks of other chats.*\n.*› ✓ Study the zebra/, "The lexer drops the last token.");
    await tui.press("/");
    await tui.see("Find a fork");
    await tui.send("LEXER zebra");
    await tui.see('Forks with "LEXER zebra"', "› ✓ Study the zebra", no("Forks of other chats"));
    await tui.press("v");
    await tui.see("✓ Fork done: Study the zebra", "The lexer drops the last token.");
    await tui.escape("esc back");
    // The host would have left its home screen for a chat, had it made one.
    await tui.see("Ask anything");
  });
}
