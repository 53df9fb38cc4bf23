import { afterEach, expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import path from "node:path";
import { gate, STALL } from "../../support/model.ts";
import { describeIn, MULTIPLEXERS, waitUntil } from "../../support/multiplexers.ts";
import { HOST } from "../../support/opencode.ts";
import { freePort } from "../../support/process.ts";
import { type Installation, type Launch, no, once, type Tui } from "../../support/tui.ts";

/** Starts a fork that says something, then waits to be let go. */
async function startFork(tui: Tui, input: object = {}) {
  const { oc } = tui;
  const end = gate("Finished.");
  const steps = oc.script({ text: "Words from the fork.", ...oc.tools.bash("true") }, end.step);
  await tui.callTool("fork_session", { prompt: `Watch me ${steps}`, ...input });
  await end.reached;
  return end;
}

/** A steer shows in an isolated fork's pane, and its checkout gets a shell. */
async function steerAndCheckOut(tui: Tui) {
  const { oc } = tui;
  const end = gate("Finished.");
  const steps = oc.script(oc.tools.bash("echo from the attempt > made.txt"), end.step);
  await tui.callTool("fork_session", { prompt: `Watch me ${steps}`, isolate: true });
  await end.reached;
  await tui.terminal.waitForPanes(2);
  // On 1.x the server half opens the pane, maybe before the terminal half has heard of the fork.
  await tui.see(/● Watch me.*thinking/);
  await tui.press("C-c");
  await tui.see('Still at work: "Watch me');
  await tui.escape("enter leave");
  await tui.palette("Forks: list");
  await tui.see("f steer");
  await tui.press("f");
  await tui.see("Follow up: Watch me");
  await tui.send("mind the gap");
  await tui.see(/! .*mind the gap/);
  end.open();
  await tui.see("x checkout", "d discard");
  await tui.terminal.waitForPanes(1);
  await tui.press("x");
  await waitUntil(tui.terminal.hasFocus, (focused) => !focused, 45_000);
  await tui.terminal.type('echo "$BOOMERANG_ATTEMPT: $(cat made.txt)"');
  await tui.press("Enter");
  await tui.see("1: from the attempt");
  await tui.press("C-d");
  await tui.terminal.waitForPanes(1);
  await tui.escape("c copy the path");
  await tui.escape("esc back");
}

async function leaveWithForkAtWork(tui: Tui) {
  const { oc } = tui;
  await tui.callTool("fork_session", { prompt: `Slow job ${oc.script(STALL)}`, background: true }, "Started.");
  await tui.see("Started.", "● Slow job");
  await tui.press("C-c");
  await tui.see("Leave OpenCode with forks at work?", 'Still at work: "Slow job');
  await tui.escape("enter leave");
  await tui.press("C-c");
  await tui.see("enter leave");
  await tui.press("Enter");
  await waitUntil(() =>
    tui.screen().then(
      () => false,
      () => true,
    ),
  );
}

export function testPanes(installation: Installation) {
  const running: Tui[] = [];
  const launch = async (more: Launch) => {
    const tui = await installation.launch({ width: 200, height: 40, ...more });
    running.push(tui);
    return tui;
  };
  const stopAll = () => Promise.all([...running.splice(0).map((tui) => tui.stop()), installation.oc.host.kill()]);

  // test/panes has what differs between multiplexers, so zellij needs only one host here.
  for (const multiplexer of MULTIPLEXERS.filter((name) => name === "tmux" || HOST === 2)) {
    describeIn(multiplexer, "a plainly started OpenCode", () => {
      afterEach(stopAll);
      test("names a bad option, gives forks and tools their panes, and asks before it is left", async () => {
        // With no port, "attach" has nothing to attach to.
        installation.configure({ paneViewer: "attach", timeoutMinutes: "soon", moveBuiltinFork: false });
        const tui = await launch({ multiplexer });
        await tui.see('Option "timeoutMinutes"');
        const end = await startFork(tui);
        await waitUntil(tui.terminal.panes, (panes) => panes.length === 2 && panes[1].title.includes("Watch me"));
        // A second OpenCode in the pane would show one of these too.
        await tui.see("Words from the fork.", once(/ctrl\+p commands|Subagent/));
        await waitUntil(tui.terminal.hasFocus);
        end.open();
        await tui.terminal.waitForPanes(1);
        await waitUntil(tui.terminal.hasFocus);

        const standIn = '#!/bin/sh\necho "The stand-in got $# argument"\nread line\n';
        writeFileSync(path.join(tui.oc.sandbox.bin, "codex"), standIn, { mode: 0o755 });
        await tui.see("Back in the chat.");
        await tui.type("/fork");
        await tui.see("/forks ", /\/fork +Fork session/, no("/fork-timeline"));
        await tui.clearPrompt("/forks ");
        await tui.send("/handoff --to codex");
        await tui.see("The stand-in got 1 argument");
        if (multiplexer !== "tmux") return;

        // In this terminal, since another would take seconds to start.
        await tui.press("Enter");
        await tui.terminal.waitForPanes(1);
        await steerAndCheckOut(tui);
        await leaveWithForkAtWork(tui);
      }, 300_000);
    });
  }

  describeIn("tmux", "an OpenCode with several terminals", () => {
    afterEach(stopAll);
    if (HOST === 1)
      test("with a real port, a pane is `opencode attach`, which stays on its fork", async () => {
        installation.configure({ paneViewer: "attach" });
        const args = ["--hostname", "127.0.0.1", "--port", String(await freePort())];
        const tui = await launch({ args, env: { OPENCODE_SERVER_PASSWORD: crypto.randomUUID() } });
        const end = await startFork(tui, { background: true });
        await tui.see("Words from the fork.", "Parent up", /● Watch me[\s\S]*● Watch me/);
        await tui.command("forks");
        await tui.see(once("Forks of this chat"));
        await tui.escape("Forks of this chat");
        await tui.command("handoff");
        await tui.see("Handed off from", "Parent up");
        end.open();
        await tui.terminal.waitForPanes(1);
      }, 120_000);

    if (HOST === 2)
      test("on a shared server, a pane opens only in the terminal that shows the chat", async () => {
        installation.configure({});
        const { host } = installation.oc;
        await host.start();
        const joining = { args: ["--server", host.url], env: { OPENCODE_PASSWORD: host.password } };
        const [other, tui] = [await launch(joining), await launch(joining)];
        await other.newChat("Another chat.");
        const end = await startFork(tui);
        await tui.see("Words from the fork.");
        await tui.command("forks");
        await tui.see("Forks of this chat");
        expect(await other.screen()).not.toContain("Forks of this chat");
        expect(await other.terminal.panes()).toHaveLength(1);
        end.open();
        await tui.terminal.waitForPanes(1);
      }, 120_000);
  });
}
