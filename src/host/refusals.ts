// What both adapters refuse.
import hostText from "../../prompts/host.md" with { type: "text" };
import { Refusal } from "../util/errors.ts";
import { loadPhrases } from "../util/prompts.ts";

const say = loadPhrases(hostText);

export const withheld = (tool: string): Refusal => new Refusal(say("tool-withheld", { tool }), "denied");
export const gone = (id: string): Refusal => new Refusal(`Session ${id} no longer exists.`, "not-found");
export const badCursor = (): Refusal =>
  new Refusal("That cursor points at no message of this session. Start again without one.", "invalid");
export const notLoaded = (directory: string): Refusal =>
  new Refusal(
    `The plugin does not load in ${directory}. Name it in OpenCode's config by an absolute path.`,
    "unsupported",
  );
