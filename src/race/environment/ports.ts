import { randomInt } from "node:crypto";
import { codeOf, Refusal } from "../../util/errors.ts";
import { tryOr } from "../../util/try-or.ts";

export const PORT_COUNT = 10;
/** The attempt's ten, one for sccache, and the one that we hold. */
const BLOCK = PORT_COUNT + 2;
const SPACING = 20;
const BLOCKS = 500;
/** Both ranges end below the ports that systems hand out by themselves. */
const FIRST = { attempt: 21_000, checkout: 11_000 };

function listen(port: number, hostname: string): Bun.TCPSocketListener {
  return Bun.listen({ port, hostname, exclusive: true, socket: { open: (socket) => socket.terminate(), data() {} } });
}

/** Any other failure, such as a machine without IPv6, does not make the port taken. */
function isTaken(port: number, host: string): boolean {
  try {
    listen(port, host).stop(true);
    return false;
  } catch (error) {
    return codeOf(error) === "EADDRINUSE";
  }
}

/**
 * Reserves a block by listening on its last port. Every OpenCode on the machine sees that, and the system frees it
 * however we die. A checkout lets go at once, so it draws from a range of its own.
 */
export function reservePorts(use: keyof typeof FIRST): { first: number; release(): void } {
  const start = randomInt(BLOCKS);
  for (let step = 0; step < BLOCKS; step++) {
    const first = FIRST[use] + ((start + step) % BLOCKS) * SPACING;
    const guard = tryOr(undefined, () => listen(first + BLOCK - 1, "127.0.0.1"));
    if (!guard) continue;
    guard.unref();
    const ports = Array.from({ length: BLOCK - 1 }, (_, at) => first + at);
    const release = (): void => guard.stop(true);
    if (!ports.some((port) => isTaken(port, "127.0.0.1") || isTaken(port, "::1"))) return { first, release };
    release();
  }
  const range = `from ${FIRST[use]} to ${FIRST[use] + BLOCKS * SPACING - 1}`;
  throw new Refusal(`Could not find ${PORT_COUNT} free ports in a row on 127.0.0.1, ${range}.`, "busy");
}
