// The program that runs in a pane. It does what its feed says, and ends when the feed ends, for whatever reason.
import { connect } from "node:net";
import { oneLine } from "../../util/text.ts";
import { type Frame, readMessages, type ToViewer } from "../protocol.ts";
import { renderFrame, SPINNER_INTERVAL_MS } from "./render.ts";

/** The alternate screen, no cursor, and no wrapping, so that a character of misjudged width cannot shift the rows. */
const PREPARE = "\x1b[?1049h\x1b[?25l\x1b[?7l";
const CTRL_C = 3;

const { stdin, stdout } = process;
const feed = connect(process.argv[2] ?? "");
let latest: ToViewer | undefined;
let onScreen: string[] = [];

function paint(): void {
  const rows = renderFrame(latest as Frame, { width: stdout.columns || 80, height: stdout.rows || 24 }, Date.now());
  const changes = rows.map((row, index) => (row === onScreen[index] ? "" : `\x1b[${index + 1}H\x1b[2K${row}`));
  onScreen = rows;
  stdout.write(changes.join(""));
}

function takeOverTerminal(): void {
  stdout.write(PREPARE);
  stdout.on("resize", () => {
    onScreen = [];
    paint();
  });
  if (stdin.isTTY) stdin.setRawMode(true);
  stdin.on("data", (keys: Buffer) => keys.includes(CTRL_C) && process.exit(0));
  setInterval(paint, SPINNER_INTERVAL_MS);
}

feed.on("error", () => {});
feed.on("close", () => latest?.kind === "launch" || process.exit(0));
readMessages<ToViewer>(feed, (message) => {
  if (!latest) stdout.write(`\x1b]2;${oneLine(message.title)}\x07`);
  if (!latest && message.kind === "frame") takeOverTerminal();
  latest = message;
  if (message.kind === "frame") paint();
  else void import("./launch.ts").then(({ launchProgram }) => launchProgram(message, feed));
});
