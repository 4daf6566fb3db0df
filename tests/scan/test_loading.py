import json
import random
import subprocess
import sys

from tests.helpers import Repo, change
from vibebot.scan.index.import_order import failure_on_import

MODULES = ("a", "b", "c")
# Imports each module first, in turn, and prints those that raise.
REAL_PYTHON = """
import importlib, json, sys
failed = []
for name in sys.argv[1:]:
    for loaded in [key for key in sys.modules if key.startswith("shop")]:
        del sys.modules[loaded]
    try:
        importlib.import_module(name)
    except (ImportError, AttributeError):
        failed.append(name)
print(json.dumps(failed))
"""


def random_module(chance, package, name):
    blocks = [f"{name}_value = 1"]
    for other in chance.sample([m for m in MODULES if m != name], chance.choice([0, 1, 1, 2])):
        forms = [
            f"from .{other} import {other}_value",
            f"from {package} import init_value",
            f"from . import {other}",
            f"from . import {other}\nx = {other}.{other}_value",
            f"import {package}.{other}",
            f"import {package}.{other}\nx = {package}.{other}.{other}_value",
            f"import {package}.{other} as alias\ndef f(x=alias.{other}_value): ...",
            f"def f():\n    from .{other} import {other}_value",
        ]
        blocks.append(chance.choice(forms))
    chance.shuffle(blocks)
    return "\n".join(blocks) + "\n"


def test_an_import_is_said_to_raise_exactly_when_python_raises(tmp_path):
    chance = random.Random(7)
    files = {}
    for package in (f"shop{n}" for n in range(150)):
        files[f"{package}/__init__.py"] = random_module(chance, package, "init")
        files |= {f"{package}/{name}.py": random_module(chance, package, name) for name in MODULES}
    Repo(tmp_path).write(files)
    project = change({}, files).head
    names = {project.module_name(path): path for path in files}
    command = [sys.executable, "-B", "-c", REAL_PYTHON, *names]
    failed = json.loads(subprocess.run(command, cwd=tmp_path, capture_output=True).stdout)
    assert 0 < len(failed) < len(names)
    assert [name for name, path in names.items() if failure_on_import(project, path)] == failed
