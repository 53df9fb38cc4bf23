// The digest reads earlier results back from the real chat, so it must keep up with how they are written.
import { expect, test } from "bun:test";
import { field } from "../support/opencode.ts";
import { useOpenCode } from "../support/suite.ts";

const oc = useOpenCode({});

test("a fork is told the outcomes and files of earlier forks, waited for or not", async () => {
  const chat = await oc.chat();
  const start = (file, background) =>
    chat.call("fork_session", { prompt: oc.script(oc.tools.write(file, "x"), `Wrote ${file}.`), background });
  const first = field(await start("one.txt", false), "task_id");
  const second = field(await start("two.txt", true), "task_id");
  await chat.received("Wrote two.txt.");
  const task = oc.script("Fine.");
  await chat.call("fork_session", { prompt: task });
  const { lastUser } = await oc.model.reached(task);
  for (const [id, file] of [
    [first, "one.txt"],
    [second, "two.txt"],
  ])
    expect(lastUser).toMatch(
      new RegExp(`\\[fork\\] task_id: ${id}\ntask: .+\nstatus: done\nfiles changed: ${file}\nWrote ${file}`),
    );
});
