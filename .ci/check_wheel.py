"""Fails if the wheel lacks a file of the tree: setuptools drops what is unlisted, silently."""

import subprocess
import sys
import tomllib
from pathlib import Path
from zipfile import ZipFile

folders = tomllib.loads(Path("pyproject.toml").read_text())["tool"]["setuptools"]["package-dir"]
tracked = subprocess.check_output(["git", "ls-files", *folders.values()], text=True).splitlines()
wanted = {name if name.startswith("weekcast/") else f"weekcast/{name}" for name in tracked}
if missing := wanted - set(ZipFile(sys.argv[1]).namelist()):
    sys.exit(f"The wheel lacks {', '.join(sorted(missing))}")
print(f"The wheel has all {len(wanted)} files.")
