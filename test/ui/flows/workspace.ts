import { expect } from "bun:test";
import { costing, refuse } from "../../support/model.ts";
import { type Flow, no } from "../../support/tui.ts";
import { confirm } from "./review.ts";

export function testWorkspace(flow: Flow) {
  flow("a split shows the whole, then its parts, and one can be unticked", async (tui) => {
    const { oc } = tui;
    const write = (name: string) => `Write ${name} ${oc.script(oc.tools.bash(`echo new > ${name}.txt`))}`;
    const parts = [write("one"), write("two"), `Refused ${oc.script(refuse(400, "No."))}`];
    await tui.callTool("fork_session", { prompt: "Three files", parts });
    await tui.see("Split  Three files", /› whole +2 parts/, "[x] #1", "[x] #2", /#3 .*✗ failed/, "d discard");
    await tui.press("Down", "Space");
    await tui.see("[ ] #1", /whole +1 part /);
    await tui.press("Up");
    await confirm(tui, "a", ["Apply the whole to your files?", "it leaves out part 1, part 3"]);
    await tui.see("Applied the whole", "u undo whole");
    expect([oc.sandbox.read("one.txt"), oc.sandbox.read("two.txt")]).toEqual([undefined, "new\n"]);
    await tui.escape("esc back");
  });

  flow("another chat lists a race and reviews it by id, and its agent's ask names the files", async (tui) => {
    const { oc } = tui;
    const prompt = `Earlier work ${oc.script(oc.tools.bash("echo new > earlier.txt"))}`;
    await tui.callTool("fork_session", { prompt, isolate: true });
    await tui.see(/Isolated fork {2}Earlier work.*race_\w{10}/, "[x] earlier.txt");
    const [id] = /race_\w{10}/.exec(await tui.screen());
    await tui.escape("esc back");
    await tui.newChat();
    await tui.command("forks");
    await tui.see(/Other chats of this workspace\s+› ◆ Isolated fork: Earlier work/);
    await tui.escape("enter review");
    await tui.send(`/forks review ${id}`);
    await tui.see("[x] earlier.txt");
    await tui.escape("esc back");
    await tui.callTool("fork_control", { action: "apply", id });
    await tui.see("Allow once", `△ apply attempt 1 of ${id}: earlier.txt`);
    await tui.press("Enter");
    await tui.see("Back in the chat.", no("△ apply"));
    expect(oc.sandbox.read("earlier.txt")).toBe("new\n");
  });

  flow("a follow-up is refused before it is typed, and a damaged race is named and discarded", async (tui) => {
    const { oc } = tui;
    const { sandbox } = oc;
    const steps = oc.script(oc.tools.bash("echo new > new.txt"), { text: "Spent it.", ...costing(100) });
    await tui.callTool("fork_session", { prompt: `Dear ${steps}`, isolate: true });
    await tui.see(/Isolated fork {2}Dear.*race_\w{10}/, "[x] new.txt", "f follow up");
    const [id] = /race_\w{10}/.exec(await tui.screen());
    await tui.press("f");
    await tui.see("of its budget", no("What next?"));
    await tui.escape("esc back");

    sandbox.write({ torn: '{"version":' });
    sandbox.git("update-ref", `refs/boomerang/${id}/record`, sandbox.git("hash-object", "-w", "torn"));
    await tui.command("forks");
    await tui.see("Forks of this chat");
    await tui.press("Up");
    await tui.see(`› ! Damaged: ${id}`);
    await confirm(tui, "d", ["› cancel"], "Down");
    await tui.press("Enter");
    await tui.see(`Discarded ${id}`);
    expect(sandbox.git("for-each-ref", `refs/boomerang/${id}`)).toBe("");
  });
}
