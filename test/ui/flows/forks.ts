import { expect } from "bun:test";
import { call, gate, STALL } from "../../support/model.ts";
import { HOST } from "../../support/opencode.ts";
import { type Flow, no, once } from "../../support/tui.ts";

export function testForks(flow: Flow) {
  flow("/fork is ours, the host's is /fork-timeline, and no command is listed twice", async (tui) => {
    await tui.newChat();
    await tui.type("/fork");
    await tui.see("/fork-timeline", /\/fork +do a task in a fork/, once(/\/fork +\w/), once("/forks "));
    await tui.type("-timeline");
    await tui.lose("do a task in a fork");
    await tui.press("Enter");
    await tui.see("Full session");
    await tui.escape("Full session");
  });

  flow(
    "a running fork shows by the prompt at 80 columns and in the sidebar at 200, with what it spared",
    async (tui) => {
      const { oc } = tui;
      const end = gate("Wrote them.");
      const steps = oc.script(oc.tools.bash("true"), end.step);
      await tui.palette("Start a fork");
      await tui.see("The task, with any flags");
      await tui.send(`Write docs ${oc.script(call("fork_session", { prompt: `Document it ${steps}` }))}`);
      await end.reached;
      await tui.see(/● Write docs .* thinking +[\d.]+s · \$0\.0001/);
      await tui.resize(200, 40);
      await tui.see(/Forks +\$0\.0001/, /thinking +[\d.]+s · \$0\.0001/, once("● Write docs"));
      end.open();
      await tui.see("Fork done", "Wrote them.", / {2}done +[\d.]+s · \$0\.0002 *\n.* 220 tokens of work, 10 came back/);
      await tui.lose("thinking", "progress=", "ctrl+b");
    },
  );

  flow.anyHost("/forks shows the cost, and stops, follows up and opens a fork", async (tui) => {
    const { oc } = tui;
    await tui.callTool("fork_session", { prompt: `Write docs ${oc.script("Wrote them.")}` });
    await tui.see("Back in the chat.");
    const task = oc.script(STALL);
    await tui.callTool("fork_session", { prompt: `Endless ${task}`, background: true });
    await oc.model.reached(task);
    await tui.command("forks");
    await tui.see("Forks of this chat", "Total $0.0001", "› ● Endless", "✓ Write docs", "s stop");
    await tui.press("s");
    await tui.see("› ■ Endless", "stopped: it was stopped by the user");
    await tui.press("Down", "f");
    await tui.see("Follow up: Write docs");
    await tui.send(`more ${oc.script("Followed up.")}`);
    await oc.model.waitFor(({ lastUser }) => lastUser.includes("<fork_summary>\nFollowed up."));
    await tui.palette("Forks: list");
    await tui.see("Total $0.000", "› ■ Endless");
    await tui.press("Down", "Enter");
    await tui.see("Followed up.", /✓ Write docs .* done/);
    await tui.escape(/✓ Write docs .* done/);
  });

  flow("a permission ask and a question from a fork's subagent reach the user", async (tui) => {
    const { oc } = tui;
    const helper = oc.script(oc.tools.bash("echo guarded > asked.txt"), oc.tools.question("Ship it today?"), "Helped.");
    await tui.callTool("fork_session", { prompt: `Delegate ${oc.script(oc.tools.delegate("helper", helper))}` });
    await tui.see("Allow once", "echo guarded > asked.txt");
    expect(oc.sandbox.read("asked.txt")).toBeUndefined();
    await tui.press("Enter");
    await tui.see("Ship it today?", "Go on");
    await tui.press("Enter");
    expect((await oc.model.reached(helper, 2)).results[1]).toContain("Yes");
    expect(oc.sandbox.read("asked.txt")).toBe("guarded\n");
    await tui.see("Back in the chat.");
  });

  // 2.x shows these asks itself.
  if (HOST === 1)
    flow("a question waits while the user types, and can be put off, then answered", async (tui) => {
      const { oc } = tui;
      const options = ["Tabs", "Spaces", "Both"].map((label) => ({ label, description: "A style" }));
      const questions = [
        { question: "Which styles?", header: "Style", options, multiple: true },
        { question: "Which name?", header: "Name", options },
      ];
      const asking = gate(call("question", { questions }));
      const helper = oc.script(asking.step, "Thanks.");
      await tui.callTool("fork_session", { prompt: `Ask ${oc.script(oc.tools.delegate("helper", helper))}` }, "Asked.");
      await asking.reached;
      await tui.type("half a thought");
      asking.open();
      await tui.see("A fork is waiting for you", "half a thought", no("[ ] Tabs"));
      await tui.clearPrompt("half a thought");
      await tui.see("[ ] Tabs");
      await tui.escape("[ ] Tabs");
      await tui.complete("answer", "Answer a fork");
      await tui.see("[ ] Tabs");
      await tui.press("Space", "Down", "Down", "Space", "Enter");
      await tui.see("Which name?", "› Tabs");
      await tui.press("Up", "Up", "Enter");
      await tui.see("Your answer");
      await tui.send("boomerang");
      expect((await oc.model.reached(helper, 1)).results[0]).toMatch(/Tabs, Both.*boomerang/);
      await tui.see("Asked.");
    });
}
