# Python runs this at start-up, after the .pth files. Whichever interpreter it is, pip installs into a layer of the
# attempt's own, and editable installs of the user's tree point at the worktree. It has to load in any version of Python.
import os
import site
import sys

HERE = os.path.dirname(__file__)
LISTING = os.path.join(HERE, "paths")
with open(LISTING, "rb") as listing:
    PATHS = [getattr(os, "fsdecode", str)(entry) for entry in listing.read().split(b"\0")]
# The rest are folders in the tree that are not the project's.
TREE, BIN, LAYERS, WORKTREE = PATHS[:4]
USER_LAYER = os.path.join(LAYERS, "user")
# Such as python3.13t or pypy3.10.
VERSION = os.path.basename(os.path.dirname(os.__file__))


def is_inside(folder, path):
    return (path + os.sep).startswith(folder.rstrip(os.sep) + os.sep)


def in_worktree(path):
    return os.path.normpath(os.path.join(WORKTREE, os.path.relpath(path, TREE)))


def find_layer():
    """None where this interpreter's packages are the attempt's already."""
    prefix = os.path.realpath(sys.prefix)
    config = os.path.join(prefix, "pyvenv.cfg")
    is_new = os.path.exists(config) and os.stat(config).st_ctime > os.stat(LISTING).st_ctime
    # Under bubblewrap the tree's path shows the worktree.
    twin = in_worktree(prefix)
    is_shown = is_inside(TREE, prefix) and os.path.exists(twin) and os.path.samefile(twin, prefix)
    return None if is_new or is_shown or is_inside(WORKTREE, prefix) or is_inside(LAYERS, prefix) else LAYERS + prefix


def packages_of(layer):
    return os.path.join(layer, "lib", VERSION, "site-packages")


def show_layers(layers):
    """Puts what the attempt installed before the user's packages, and after the standard library."""
    before = list(sys.path)
    for layer in layers:
        if os.path.isdir(packages_of(layer)):
            site.addsitedir(packages_of(layer))
    at = ([index for index, entry in enumerate(before) if entry.endswith("-packages")] + [len(before)])[0]
    sys.path[:] = before[:at] + [entry for entry in sys.path if entry not in before] + before[at:]
    # Its own editable install must beat an ordinary one of the user's, which pip could not remove.
    file_of = lambda finder: getattr(sys.modules.get(getattr(finder, "__module__", "")), "__file__", None) or ""
    sys.meta_path.sort(key=lambda finder: not is_inside(LAYERS, os.path.realpath(file_of(finder) or "/")))


def make_layer(layer):
    if os.path.exists(os.path.join(layer, "pyvenv.cfg")):
        return
    os.makedirs(packages_of(layer), exist_ok=True)
    with open(os.path.join(layer, "pyvenv.cfg"), "w") as config:
        config.write("include-system-site-packages = true\n")
    os.symlink(BIN, os.path.join(layer, "bin"))
    os.symlink("lib", os.path.join(layer, "lib64"))
    # Where a framework build on macOS puts `--user` packages.
    os.symlink(VERSION, os.path.join(layer, "lib", "python"))


class InstallerWatch(object):
    """To an installer, the layer is the virtualenv. It then neither writes nor removes anything outside it."""

    def __init__(self, layer):
        self.layer = layer
        self.done = False

    def find_spec(self, name, path=None, target=None):
        runs_setup = name in ("setuptools", "distutils") and {"install", "develop"} & set(getattr(sys, "argv", []))
        if self.done or not (name == "pip._internal" or runs_setup):
            return None
        self.done = True
        import sysconfig

        sysconfig.get_config_vars()
        make_layer(USER_LAYER)
        site.USER_BASE, site.USER_SITE = USER_LAYER, packages_of(USER_LAYER)
        if self.layer:
            make_layer(self.layer)
            sys.prefix = sys.exec_prefix = self.layer
            sysconfig.get_config_vars().update(base=self.layer, platbase=self.layer)
        sysconfig.get_config_vars().update(userbase=USER_LAYER)
        # They lead to BIN, which is on PATH. pip would warn that they are not.
        for layer in filter(None, (USER_LAYER, self.layer)):
            os.environ["PATH"] = os.environ.get("PATH", "") + os.pathsep + os.path.join(layer, "bin")
        return None


def redirect_editables():
    prefixes = [os.path.realpath(getattr(sys, name, sys.prefix)) for name in ("prefix", "base_prefix")]
    kept = PATHS[1:] + [prefix for prefix in prefixes if not is_inside(prefix, TREE)]
    holds_home = is_inside(TREE, os.path.realpath(os.path.expanduser("~")))

    def move(value):
        if isinstance(value, list):
            return [move(entry) for entry in value]
        if not isinstance(value, str) or not os.path.isabs(value):
            return value
        real = os.path.realpath(value)
        is_library = "site-packages" in real[len(TREE) :].split(os.sep)
        if not is_inside(TREE, real) or is_library or any(is_inside(folder, real) for folder in kept):
            return value
        # Most of a home folder is not the project.
        return value if holds_home and not os.path.exists(in_worktree(real)) else in_worktree(real)

    sys.path[:] = move(sys.path)
    # Import hooks (setuptools, hatch, scikit-build) keep tables from module names to paths.
    holders = [module for name, module in list(sys.modules.items()) if "editable" in name]
    holders += [finder for finder in sys.meta_path if "editable" in getattr(finder, "__module__", "")]
    for holder in holders:
        for name, table in list(getattr(holder, "__dict__", {}).items()):
            if isinstance(table, dict) and not name.startswith("__"):
                table.update([(key, move(value)) for key, value in table.items()])


def run_next():
    """Imports the sitecustomize that this one hides, if there is one."""
    ours = sys.modules.pop(__name__)
    sys.path[:] = [entry for entry in sys.path if entry != HERE]
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = ours


LAYER = find_layer()
show_layers(([USER_LAYER] if site.ENABLE_USER_SITE else []) + ([LAYER] if LAYER else []))
if sys.version_info[0] > 2:
    sys.meta_path.insert(0, InstallerWatch(LAYER))
redirect_editables()
run_next()
