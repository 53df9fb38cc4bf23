import { writeFileSync } from "node:fs";
import path from "node:path";
import { quoteShell } from "../../util/shell.ts";
import { shortHash } from "./layout.ts";
import type { EnvironmentRequest } from "./open.ts";
import { reservePorts } from "./ports.ts";
import { makeTemporary, writeVariables } from "./scripts.ts";

export type CheckoutFolder = Pick<EnvironmentRequest, "repo" | "root" | "directory" | "attempt">;

interface CheckoutShell {
  argv: string[];
  /** To set on top of the terminal's own variables. */
  env: Record<string, string>;
  /** A file for `source`, in any POSIX shell. */
  activate: string;
}

/** Has the shell read the user's rc file and then ours, since theirs may reset PATH or activate their virtualenv. */
function hookShell(shell: string, folder: string, activate: string): Pick<CheckoutShell, "argv" | "env"> {
  const write = (name: string, ...lines: string[]): string => {
    writeFileSync(path.join(folder, name), `${lines.join("\n")}\n`);
    return path.join(folder, name);
  };
  const read = (file: string): string => `if [ -r ${file} ]; then . ${file}; fi`;
  const ours = `. ${quoteShell(activate)}`;
  const name = path.basename(shell);
  if (name === "bash") return { argv: [shell, "--rcfile", write("rc", read("~/.bashrc"), ours), "-i"], env: {} };
  if (name === "zsh") {
    const theirs = process.env.ZDOTDIR ? quoteShell(process.env.ZDOTDIR) : "$HOME";
    const swap = ["boomerang_zdotdir=$ZDOTDIR", `ZDOTDIR=${quoteShell(folder)}`];
    write(".zshenv", `ZDOTDIR=${theirs}`, read('"$ZDOTDIR/.zshenv"'), ...swap);
    write(".zshrc", "ZDOTDIR=$boomerang_zdotdir", read('"$ZDOTDIR/.zshrc"'), ours);
    return { argv: [shell, "-i"], env: { ZDOTDIR: folder } };
  }
  if (!/^(da|k|a|mk)?sh$/.test(name)) return { argv: [shell], env: {} };
  return { argv: [shell, "-i"], env: { ENV: write("rc", read(quoteShell(process.env.ENV ?? "")), ours) } };
}

/** A shell for a checkout, which the user works in by hand: an attempt's variables and ports, no sandbox, no clean-up. */
export function prepareCheckoutShell({ repo, ...checkout }: CheckoutFolder): CheckoutShell {
  // There it is no part of the checkout's files, and goes when they do.
  const folder = path.join(checkout.root, ".git", "boomerang");
  const { first: port, release } = reservePorts("checkout");
  release();
  const temporary = makeTemporary(repo.root);
  const composeProject = `boomerang-checkout-${shortHash(checkout.root)}`;
  const { changes } = writeVariables({ ...checkout, userRoot: repo.root, folder, temporary, port, composeProject });
  const activate = path.join(folder, "activate");
  // The system empties its temporary folder at a restart.
  const script = `mkdir -p -m 700 ${quoteShell(temporary)}\n. ${quoteShell(path.join(folder, "variables"))}\n`;
  writeFileSync(activate, script);
  const { argv, env } = hookShell(process.env.SHELL || "/bin/sh", folder, activate);
  const set = Object.entries(changes).flatMap(([name, value]) => (value === undefined ? [] : [[name, value]]));
  return { argv, env: { ...Object.fromEntries(set), ...env }, activate };
}
