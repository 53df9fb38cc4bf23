# Python runs this at start-up, after the .pth files. It points editable installs of the user's tree at the copy,
# whichever virtualenv they are in. It has to load in any version of Python.
import os
import sys


def _redirect():
    with open(os.path.join(os.path.dirname(__file__), "paths"), "rb") as listing:
        paths = [getattr(os, "fsdecode", str)(entry) for entry in listing.read().split(b"\0")]
    tree, copy = paths[:2]

    def is_inside(folder, path):
        return (path + os.sep).startswith(folder.rstrip(os.sep) + os.sep)

    prefixes = [os.path.realpath(getattr(sys, name, sys.prefix)) for name in ("prefix", "base_prefix")]
    kept = paths[1:] + [prefix for prefix in prefixes if not is_inside(prefix, tree)]
    holds_home = is_inside(tree, os.path.realpath(os.path.expanduser("~")))

    def move(value):
        if isinstance(value, list):
            return [move(entry) for entry in value]
        if not isinstance(value, str) or not os.path.isabs(value):
            return value
        real = os.path.realpath(value)
        is_library = "site-packages" in real[len(tree) :].split(os.sep)
        if not is_inside(tree, real) or is_library or any(is_inside(folder, real) for folder in kept):
            return value
        moved = os.path.normpath(os.path.join(copy, os.path.relpath(real, tree)))
        # Most of a home folder is not the project.
        return value if holds_home and not os.path.exists(moved) else moved

    sys.path[:] = move(sys.path)
    # Import hooks (setuptools, hatch, scikit-build) keep tables from module names to paths.
    holders = [module for name, module in list(sys.modules.items()) if "editable" in name]
    holders += [finder for finder in sys.meta_path if "editable" in getattr(finder, "__module__", "")]
    for holder in holders:
        for name, table in list(getattr(holder, "__dict__", {}).items()):
            if isinstance(table, dict) and not name.startswith("__"):
                table.update([(key, move(value)) for key, value in table.items()])


def _run_next():
    """Imports the sitecustomize that this one hides, if there is one."""
    here = os.path.dirname(__file__)
    ours = sys.modules.pop(__name__)
    sys.path[:] = [entry for entry in sys.path if entry != here]
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = ours


_redirect()
_run_next()
