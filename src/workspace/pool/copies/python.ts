import { existsSync } from "node:fs";
import { tryOr } from "../../../util/try-or.ts";
import { listFolder, locate, type RawPath } from "../../files.ts";
import { parentOf } from "../walk.ts";
import { isLitter } from "./litter.ts";

export const VENV_MARKER = "pyvenv.cfg";

/** A folder with more entries holds data, not a few virtualenvs. */
const MAX_NEIGHBOURS = 30;

export const COMPILED_EXTENSION = /\.((cpython|pypy)[\w-]*\.so|abi3\.so)$/;
const GENERATED = /(\.egg-info|(^|\/)_{0,2}version_{0,2}\.py)$/;

/** What an editable install builds inside the tree, and cannot be imported without. */
export function isBuiltByInstall(file: RawPath): boolean {
  return COMPILED_EXTENSION.test(file) || GENERATED.test(file);
}

function isVenv(root: string, folder: RawPath): boolean {
  return existsSync(locate(root, `${folder}/${VENV_MARKER}`));
}

/** The virtualenv that `file` marks. One that ignores itself, as uv's does, is listed by git only as its files. */
export function findMarkedVenv(file: RawPath): RawPath[] {
  return file.endsWith(`/${VENV_MARKER}`) ? [parentOf(file)] : [];
}

/** The virtualenvs at or directly in an ignored entry. Those of tox and nox are theirs to make again. */
export function findVenvs(root: string, entry: RawPath): RawPath[] {
  if (isVenv(root, entry)) return [entry];
  const children = isLitter(entry) ? [] : tryOr([], () => listFolder(root, entry));
  const venvs = children.length > MAX_NEIGHBOURS ? [] : children.filter((child) => isVenv(root, child));
  return [...findMarkedVenv(entry), ...venvs];
}

const SITE = "lib(64)?/[^/]+/site-packages";
const NAMES_A_PATH = new RegExp(
  `^(pyvenv\\.cfg|bin/[^/]+|${SITE}/([^/]+\\.(pth|egg-link|py)|[^/]+\\.dist-info/direct_url\\.json))$`,
);
// Python would trust the first kind over a rewritten finder, and pytest's name the file that they were made from.
const STALE_BYTECODE = new RegExp(`^${SITE}/__pycache__/|-pytest-[^/]*\\.pyc$`);

/** These take a path within the virtualenv. */
export function mayNameVenvPaths(file: RawPath): boolean {
  return NAMES_A_PATH.test(file);
}

export function isStaleBytecode(file: RawPath): boolean {
  return file.endsWith(".pyc") && STALE_BYTECODE.test(file);
}
