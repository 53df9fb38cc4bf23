// A message that the user sends just as a fork's turn ends.
import { expect, test } from "bun:test";
import path from "node:path";
import { gate } from "../../support/model.ts";
import { Chat, field } from "../../support/opencode.ts";
import { PROJECT } from "../../support/sandbox.ts";
import { useOpenCode } from "../../support/suite.ts";

const oc = useOpenCode({ config: { plugin: [PROJECT, path.join(PROJECT, "test/support/late-messages")] } });

test("its turn belongs to the run: the result has its answer, and no further step is paid for", async () => {
  const chat = await oc.chat();
  const pause = gate("First answer.");
  const forking = chat.call("fork_session", { prompt: oc.script(pause.step) });
  await pause.reached;
  const fork = new Chat(oc, (await chat.children())[0].id);
  const typing = fork.say(`[late] ${oc.script(oc.tools.write("late.txt", "x"), "Second answer.")}`);
  await oc.toast(`holding a message for ${fork.id}`);
  pause.open();
  const [result] = await Promise.all([forking, typing]);

  expect(field(result, "status")).toBe("done");
  expect(field(result, "files changed")).toBe("late.txt");
  expect(result).toContain("Second answer.");
  expect((await fork.messages()).filter(({ role }) => role === "user")).toHaveLength(2);
});
