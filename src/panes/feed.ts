import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { byteLength } from "../util/text.ts";
import type { Env } from "./multiplexer.ts";

const CONNECT_TIMEOUT_MS = 10_000;
/** A socket's whole path must fit in about 100 bytes. */
const MAX_PARENT_BYTES = 70;
const VIEWER_DIRECTORY = fileURLToPath(new URL("viewer", import.meta.url));

// Bun runs what the bunfig.toml in its working directory says, and reads the .env there. So the viewer starts in
// its own folder or not at all. BUN_BE_BUN makes OpenCode's executable act as the Bun it embeds. Without the
// JIT compiler it needs a third less memory.
const START_VIEWER = 'cd "$1" && BUN_BE_BUN=1 BUN_JSC_useJIT=0 exec "$2" --smol ./main.ts "$3"';

/** A socket for one viewer, in a folder that only this user can enter. */
export interface Feed {
  /** Starts the viewer. Holds no secret. */
  argv: string[];
  waitForViewer(): Promise<void>;
  close(): void;
}

export async function createFeed(env: Env, serve: (viewer: Socket) => void): Promise<Feed> {
  const parent = env.TMPDIR || tmpdir();
  const isUsable = path.isAbsolute(parent) && byteLength(parent) <= MAX_PARENT_BYTES;
  const directory = mkdtempSync(path.join(isUsable ? parent : "/tmp", "boomerang-"));
  const address = path.join(directory, "feed");
  const arrival = Promise.withResolvers<void>();
  const server = createServer();
  let viewer: Socket | undefined;

  function stopListening(): void {
    server.close();
    rmSync(directory, { recursive: true, force: true });
    arrival.resolve();
  }

  function close(): void {
    stopListening();
    viewer?.destroy();
  }

  async function waitForViewer(): Promise<void> {
    const timer = setTimeout(close, CONNECT_TIMEOUT_MS);
    await arrival.promise;
    clearTimeout(timer);
    if (!viewer) throw new Error("the pane's viewer did not start");
  }

  server.once("connection", (socket) => {
    // An error is followed by "close", which is where a lost viewer is handled.
    viewer = socket.on("error", () => {});
    // Nobody else can connect from here on, and a kill -9 leaves no file behind.
    stopListening();
    serve(socket);
  });
  server.on("error", close).listen(address).unref();
  await once(server, "listening");
  const argv = ["/bin/sh", "-c", START_VIEWER, "sh", VIEWER_DIRECTORY, process.execPath, address];
  return { argv, waitForViewer, close };
}
