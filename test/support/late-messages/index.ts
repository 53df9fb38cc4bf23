// A 1.x plugin that keeps a message marked "[late]" from being stored until its session's turn has ended.
import { EventEmitter, once } from "node:events";
import type { Plugin } from "@opencode-ai/plugin";

const server: Plugin = async ({ client }) => {
  const idle = new EventEmitter();
  return {
    event: async ({ event }) => void (event.type === "session.idle" && idle.emit(event.properties.sessionID)),
    async "chat.message"({ sessionID }, { parts }) {
      if (!parts.some((part) => part.type === "text" && part.text.startsWith("[late]"))) return;
      await Promise.all([
        once(idle, sessionID),
        client.tui.showToast({ body: { message: `holding a message for ${sessionID}`, variant: "info" } }),
      ]);
    },
  };
};

export default { id: "late-messages", server };
