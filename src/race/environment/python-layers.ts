// A layer is a thin virtualenv over one of the user's. It sees their packages, and takes whatever is installed.
// sitecustomize.py gives pip one for any interpreter. Those made here also hold for uv, Poetry and `python -I`.
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { isInside, resolveLinks } from "../../util/paths.ts";
import { readIfPresent, statIfPresent } from "../../workspace/files.ts";
import { relocate } from "../../workspace/pool/copies/relocate.ts";
import { homeDirectory, type Layout, listNames, ownFolders } from "./layout.ts";

const INTERPRETER = /^(python|pypy)[\d.]*t?$/;
const MAX_SCRIPT_BYTES = 100_000;

const isVenv = (prefix: string): boolean => fs.existsSync(path.join(prefix, "pyvenv.cfg"));

/** Scripts are copied, since an installer would write through a link. Of conda's many programs, only Python is taken. */
function fillBin(prefix: string, layer: string): void {
  const moves = new Map([prefix, resolveLinks(prefix)].map((spelling) => [spelling, ""]));
  const relocation = { userRoot: resolveLinks(prefix), root: layer, moves };
  fs.rmSync(path.join(layer, "bin"), { recursive: true, force: true });
  fs.mkdirSync(path.join(layer, "bin"), { recursive: true });
  for (const name of listNames(path.join(prefix, "bin")).filter((one) => isVenv(prefix) || INTERPRETER.test(one))) {
    const [original, copy] = [path.join(prefix, "bin", name), path.join(layer, "bin", name)];
    const stats = fs.statSync(original, { throwIfNoEntry: false });
    if (!stats?.isFile()) continue;
    const text = stats.size > MAX_SCRIPT_BYTES ? "\0" : fs.readFileSync(original, "latin1");
    if (text.includes("\0")) fs.symlinkSync(original, copy);
    else fs.writeFileSync(copy, relocate(relocation, name, text), { encoding: "latin1", mode: stats.mode });
  }
}

/** The layer over the virtualenv or conda environment at `prefix`, made on first use. */
function openLayer(layout: Layout, prefix: string): string {
  const { hook, layers } = ownFolders(layout);
  const layer = path.join(layers, resolveLinks(prefix));
  if (fs.existsSync(path.join(layer, "bin", "python"))) return layer;
  fillBin(prefix, layer);
  const overConda = `home = ${prefix}/bin\ninclude-system-site-packages = true\n`;
  fs.writeFileSync(path.join(layer, "pyvenv.cfg"), readIfPresent(path.join(prefix, "pyvenv.cfg")) ?? overConda);
  for (const version of listNames(path.join(prefix, "lib")).filter((name) => INTERPRETER.test(name))) {
    const site = path.join("lib", version, "site-packages");
    const theirs = path.join(prefix, site);
    // The bare path lets pip hide their packages from an isolated build. The code runs their .pth files, and our hook.
    const load = `site.addsitedir(${JSON.stringify(theirs)}), sys.path.insert(0, ${JSON.stringify(hook)})`;
    const lines = `${theirs}\nimport site, sys; "sitecustomize" in sys.modules or (${load})\n`;
    fs.mkdirSync(path.join(layer, site), { recursive: true });
    fs.writeFileSync(path.join(layer, site, "zz-boomerang.pth"), lines);
  }
  // Packages such as Jupyter look for their data under the prefix.
  for (const name of isVenv(prefix) ? ["share", "etc"].filter((one) => statIfPresent(path.join(prefix, one))) : [])
    fs.cpSync(path.join(prefix, name), path.join(layer, name), { recursive: true, dereference: true });
  return layer;
}

/** Activates a layer in place of each active environment that is outside the worktree, and lists those. */
export function activateLayers(layout: Layout, env: NodeJS.ProcessEnv): string[] {
  const { root, folder, temporary } = layout;
  const isOutside = (prefix: string): boolean =>
    path.isAbsolute(prefix) &&
    fs.existsSync(path.join(prefix, "bin", "python")) &&
    ![root, folder, temporary].some((own) => isInside(own, prefix));
  const entries = (env.PATH ?? "").split(path.delimiter);
  // Installers take conda's base for no environment at all.
  const active = env.VIRTUAL_ENV || (env.CONDA_DEFAULT_ENV !== "base" && env.CONDA_PREFIX) || "";
  const prefixes = [...new Set([active, ...entries.map(path.dirname).filter(isVenv)])].filter(isOutside);
  for (const prefix of prefixes) {
    const layer = openLayer(layout, prefix);
    if (prefix === active) env.VIRTUAL_ENV = layer;
    const at = entries.findIndex((entry) => path.resolve(entry) === path.join(prefix, "bin"));
    // conda's own Python stays first, as its packages find their libraries by its prefix.
    if (at >= 0 && isVenv(prefix)) entries[at] = path.join(layer, "bin");
    else if (!entries.includes(path.join(layer, "bin"))) entries.push(path.join(layer, "bin"));
  }
  env.PATH = entries.join(path.delimiter);
  return prefixes.map((prefix) => resolveLinks(prefix));
}

/** The virtualenvs outside the tree that `words` name, or name a program of. */
export function findNamedVenvs(userRoot: string, words: string[]): string[] {
  const paths = words.map((word) => word.replace(/^(~|\$HOME)\//, () => `${homeDirectory()}/`)).filter(path.isAbsolute);
  const venvs = paths.flatMap((file) => [file, path.join(file, "../..")]).filter(isVenv);
  return venvs.map((venv) => resolveLinks(venv)).filter((venv) => !isInside(userRoot, venv));
}

function findPoetryFolder(env: NodeJS.ProcessEnv): string {
  const home = homeDirectory();
  const caches = process.platform === "darwin" ? `${home}/Library/Caches` : env.XDG_CACHE_HOME || `${home}/.cache`;
  return env.POETRY_VIRTUALENVS_PATH || path.join(env.POETRY_CACHE_DIR || `${caches}/pypoetry`, "virtualenvs");
}

const hashForPoetry = (project: string): string => createHash("sha256").update(project).digest("base64url").slice(0, 8);

/** Poetry names an environment after its project's path. This gives the worktree's path a layer over each of those. */
export function layerPoetry(layout: Layout): string[] {
  const { userRoot, root, directory } = layout;
  const [theirs, ours] = [findPoetryFolder(process.env), ownFolders(layout).poetry];
  const names = listNames(theirs);
  if (names.length === 0) return [];
  const below = ["*", "*/*"].flatMap((level) => [...new Bun.Glob(`${level}/poetry.lock`).scanSync(root)]);
  let chosenVersions = readIfPresent(path.join(theirs, "envs.toml")) ?? "";
  const found: string[] = [];
  fs.mkdirSync(ours, { recursive: true });
  for (const project of new Set([".", path.relative(root, directory) || ".", ...below.map(path.dirname)])) {
    const [from, to] = [hashForPoetry(path.join(userRoot, project)), hashForPoetry(path.join(root, project))];
    chosenVersions = chosenVersions.replaceAll(from, to);
    for (const name of names.filter((one) => one.includes(`-${from}-py`))) {
      found.push(resolveLinks(path.join(theirs, name)));
      // Under bubblewrap the project is at the user's path too.
      for (const link of [name, name.replace(from, to)].map((one) => path.join(ours, one)))
        if (!statIfPresent(link)) fs.symlinkSync(openLayer(layout, path.join(theirs, name)), link);
    }
  }
  fs.writeFileSync(path.join(ours, "envs.toml"), chosenVersions);
  return found;
}
