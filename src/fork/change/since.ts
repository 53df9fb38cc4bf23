// What became of a fork's edits after it ended. Its own history still shows them as made.
import path from "node:path";
import forkText from "../../../prompts/fork.md" with { type: "text" };
import { loadPhrases } from "../../util/prompts.ts";
import { escapeTags } from "../../util/tags.ts";
import { listSome, oneLine } from "../../util/text.ts";
import type { App } from "../app.ts";
import { recordOf, saveOwnChange } from "./save.ts";
import { storeOf } from "./state.ts";
import { storeFiles } from "./track.ts";

const say = loadPhrases(forkText);

/** Lines for its follow-up. They are read off the files, so they cover the host's undo and git's too. */
export async function describeEditsSince(app: App, forkID: string): Promise<string[]> {
  const [store, saved] = await Promise.all([storeOf(app), saveOwnChange(app, forkID)]);
  const doubted = new Set(saved && recordOf(saved).unknown);
  const edits = saved?.edits.filter((edit) => !doubted.has(edit.path)) ?? [];
  const now = await storeFiles(
    store,
    edits.map((edit) => path.join(store.root, edit.path)),
  );
  const groups = Map.groupBy(
    edits.filter((edit) => now.get(edit.path)?.id !== edit.after?.id),
    (edit) => (now.get(edit.path)?.id === edit.before?.id ? "edits-undone" : "edits-changed"),
  );
  return [...groups].map(([kind, some]) => {
    const files = listSome(
      some.map((edit) => edit.path),
      20,
    );
    return escapeTags(say(kind, { files: oneLine(files, 3000) }));
  });
}
