"""List the packages. Everything else about the build is in pyproject.toml.

scan/, skills/ and hooks/ install as vibebot.scan and so on. The symbolic links to them in vibebot/
serve mypy and import-linter only, since a clone on Windows or a zip file may not have them.
"""

from setuptools import find_namespace_packages, setup

FOLDERS = {"vibebot": "vibebot"} | {f"vibebot.{n}": n for n in ("scan", "skills", "hooks")}
inner = {
    f"{package}.{name}"
    for package, folder in FOLDERS.items()
    for name in find_namespace_packages(folder)
}
setup(packages=sorted({*FOLDERS, *inner}), package_dir=FOLDERS)
