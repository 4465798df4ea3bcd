#!/usr/bin/python3
"""Runs a command in a container laid out as pressure-vessel's: [--share FOLDER] COMMAND...

It stands in for Steam's, by what Valve documents. The host's /usr serves as the runtime.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

OVERRIDES = Path("/overrides")


def paths(variable):
    return [Path(entry) for entry in os.environ.get(variable, "").split(":") if entry]


def import_layers(overrides):
    """Each manifest is written anew, and names a link to its library."""
    for folder in paths("VK_LAYER_PATH") or paths("VK_ADD_LAYER_PATH"):
        for number, path in enumerate(sorted(folder.glob("*.json"))):
            manifest = json.loads(path.read_text())
            library = (folder / manifest["layer"]["library_path"]).resolve()
            link = Path("lib", manifest["layer"]["library_arch"], library.name)
            manifest["layer"]["library_path"] = str(OVERRIDES / link)
            copy = overrides / f"share/vulkan/explicit_layer.d/{number}.json"
            for file in (overrides / link, copy):
                file.parent.mkdir(parents=True, exist_ok=True)
            (overrides / link).symlink_to(library)
            copy.write_text(json.dumps(manifest))


def options(overrides, shared):
    runtime = f"/run/user/{os.getuid()}"
    for folder in ("/usr", "/etc", "/bin", "/lib", "/lib32", "/lib64", "/sys"):
        yield from ("--ro-bind-try", folder, folder)
    yield from ("--proc", "/proc", "--dev-bind", "/dev", "/dev", "--bind", "/tmp", "/tmp")
    yield from ("--ro-bind", overrides, OVERRIDES, "--dir", "/run/pressure-vessel")
    yield from ("--perms", "0700", "--dir", runtime, "--setenv", "XDG_RUNTIME_DIR", runtime)
    yield from ("--unsetenv", "VK_LAYER_PATH", "--unsetenv", "VK_ADD_LAYER_PATH")
    yield from ("--setenv", "XDG_DATA_DIRS", f"{OVERRIDES}/share:/usr/share", "--die-with-parent")
    if os.environ.get("PRESSURE_VESSEL_SHARE_HOME") == "0":
        yield from ("--tmpfs", Path.home())
    else:
        yield from ("--bind", Path.home(), Path.home())
    if os.environ.get("PRESSURE_VESSEL_SHARE_PID") == "0":
        yield "--unshare-pid"
    for folder in shared + paths("PRESSURE_VESSEL_FILESYSTEMS_RO"):
        yield from ("--ro-bind-try", folder, folder)
    for folder in paths("PRESSURE_VESSEL_FILESYSTEMS_RW") + paths("TMPDIR"):
        yield from ("--bind-try", folder, folder)


def main(words):
    shared, command = ([words[1]], words[2:]) if words[0] == "--share" else ([], words)
    with tempfile.TemporaryDirectory() as overrides:
        import_layers(Path(overrides))
        return subprocess.call(["bwrap", *options(overrides, shared), "--", *command])


sys.exit(main(sys.argv[1:]))
