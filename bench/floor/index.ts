// The floor that the host sets: a plugin that does nothing or, with `{ child: true }`, the least that a fork must do.
import type { Plugin } from "@opencode/plugin";
import type { Hooks, PluginInput } from "@opencode-ai/plugin";

const description = "Makes a child, and waits for its answer.";

export default {
  id: "floor",
  async server({ client: { session } }: PluginInput, options?: { child?: boolean }): Promise<Hooks> {
    if (!options?.child) return {};
    async function execute({ prompt: text }, { sessionID: parentID }) {
      const { data: child } = await session.create({ body: { parentID, title: "Child" } });
      const { data } = await session.prompt({ path: { id: child.id }, body: { parts: [{ type: "text", text }] } });
      return data.parts.find(({ type }) => type === "text").text;
    }
    return { tool: { least_fork: { description, args: {}, execute } } };
  },
  async setup({ session, tool, options }: Plugin.Context) {
    if (!session || !options.child) return;
    async function execute({ prompt: text, readsChat }, { sessionID: parentID }) {
      // Any briefing needs this, and 2.x gives a plugin all of a chat or none.
      if (readsChat) await session.context({ sessionID: parentID });
      const { id: sessionID } = await session.create({ parentID, title: "Child" });
      await session.prompt({ sessionID, text });
      await session.wait({ sessionID });
      const step = (await session.context({ sessionID })).findLast(({ type }) => type === "assistant");
      return { content: step.content[0].text };
    }
    const input = { type: "object", properties: { prompt: { type: "string" }, readsChat: { type: "boolean" } } };
    await tool.transform((tools) => {
      tools.add({ name: "least_fork", description, input, options: { codemode: false }, execute });
    });
  },
};
