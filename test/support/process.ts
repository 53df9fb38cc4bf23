import { type ChildProcess, spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { createServer } from "node:net";

const started = new Set<ChildProcess>();

function killGroup(child: ChildProcess): void {
  try {
    process.kill(-(child.pid as number), "SIGKILL");
  } catch {
    // It has gone already.
  }
}

process.on("exit", () => started.forEach(killGroup));
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as { port: number };
  await new Promise((resolve) => server.close(resolve));
  return port;
}

/** In a process group of its own, which `kill` ends whole. */
export function startProcess([program = "", ...args]: string[], cwd: string, env: Record<string, string>) {
  const child = spawn(program, args, { cwd, env, detached: true });
  started.add(child);
  const exited = once(child, "exit");
  async function kill() {
    killGroup(child);
    await exited;
  }
  child.once("exit", () => started.delete(child));
  return { child, exited, kill };
}

/** Resolves once it prints `ready`. */
export async function startServer(argv: string[], cwd: string, env: Record<string, string>, ready: RegExp) {
  const { child, exited, kill } = startProcess(argv, cwd, env);
  let output = "";
  await new Promise<void>((resolve, reject) => {
    const read = (chunk: Buffer) => {
      output = (output + chunk).slice(-20_000);
      if (ready.test(output)) resolve();
    };
    child.stdout.on("data", read);
    child.stderr.on("data", read);
    exited.then(() => reject(new Error(`${argv[0]} ended before it was ready:\n${output}`)), reject);
  });
  return { pid: child.pid as number, kill };
}

/** Calls `onEvent` for each server-sent event. Resolves once the first has come. */
export async function followEvents<Event>(
  url: string,
  headers: Record<string, string>,
  onEvent: (event: Event) => void,
) {
  const { body } = await fetch(url, { headers, timeout: false } as RequestInit);
  const first = Promise.withResolvers<void>();
  const read = async () => {
    let buffer = "";
    for await (const chunk of (body as ReadableStream).pipeThrough(new TextDecoderStream())) {
      const lines = (buffer + chunk).split("\n");
      buffer = lines.pop() ?? "";
      for (const line of lines) if (line.startsWith("data: ")) onEvent(JSON.parse(line.slice(6)));
      first.resolve();
    }
  };
  // The stream breaks when the server is killed.
  read().catch(() => {});
  await first.promise;
}

/** Checks a condition again each time something happens. */
export class Changes {
  private readonly emitter = new EventEmitter().setMaxListeners(0);
  private count = 0;

  announce(): void {
    this.count++;
    this.emitter.emit("change");
  }

  async until<T>(check: () => T | Promise<T>): Promise<NonNullable<T>> {
    for (;;) {
      const before = this.count;
      const value = await check();
      if (value) return value;
      if (this.count === before) await once(this.emitter, "change");
    }
  }
}
