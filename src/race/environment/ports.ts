import { randomInt } from "node:crypto";
import { createServer, type Server } from "node:net";
import { codeOf, Refusal } from "../../util/errors.ts";

export const PORT_COUNT = 10;
/** The attempt's ten, one for sccache, and the one that we hold. */
const BLOCK = PORT_COUNT + 2;
const SPACING = 20;
const BLOCKS = 500;
/** Both ranges end below the ports that systems hand out by themselves. */
const FIRST = { attempt: 21_000, checkout: 11_000 };

export interface Ports {
  first: number;
  release(): Promise<void>;
}

function listen(port: number, host: string): Promise<Server> {
  return new Promise((resolve, reject) => {
    const server = createServer((socket) => socket.destroy()).on("error", reject);
    server.listen({ port, host, exclusive: true }, () => resolve(server.unref()));
  });
}

function close(server: Server): Promise<void> {
  return new Promise((resolve) => server.close(() => resolve()));
}

/** Any other failure, such as a machine without IPv6, does not make the port taken. */
function isTaken(port: number, host: string): Promise<boolean> {
  return listen(port, host).then(
    (server) => close(server).then(() => false),
    (error: unknown) => codeOf(error) === "EADDRINUSE",
  );
}

/**
 * Reserves a block by listening on its last port. Every OpenCode on the machine sees that, and the system frees it
 * however we die. A checkout lets go at once, so it draws from a range of its own.
 */
export async function reservePorts(use: keyof typeof FIRST): Promise<Ports> {
  const start = randomInt(BLOCKS);
  for (let step = 0; step < BLOCKS; step++) {
    const first = FIRST[use] + ((start + step) % BLOCKS) * SPACING;
    const guard = await listen(first + BLOCK - 1, "127.0.0.1").catch(() => undefined);
    if (!guard) continue;
    const ports = Array.from({ length: BLOCK - 1 }, (_, at) => first + at);
    const taken = await Promise.all(ports.flatMap((port) => [isTaken(port, "127.0.0.1"), isTaken(port, "::1")]));
    if (!taken.includes(true)) return { first, release: () => close(guard) };
    await close(guard);
  }
  const last = FIRST[use] + BLOCKS * SPACING - 1;
  throw new Refusal(
    `Could not find ${PORT_COUNT} free ports in a row on 127.0.0.1, from ${FIRST[use]} to ${last}.`,
    "busy",
  );
}
