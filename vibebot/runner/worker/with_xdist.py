"""xdist's workers are new processes, which load our plugin by name and write to a shared file."""

# vibebot: noqa: untested-module (it runs, and is tested, in a child process)

import json
import os
import sys
from pathlib import Path
from typing import Any

from . import imports
from .recorder import Recorder
from .wire import Plan, Setup, encode

_NAME = "_vibebot_xdist"
_PLUGIN = """\
import sys
from importlib import import_module, util

def pytest_addoption(pluginmanager):
    if "_vibebot" not in sys.modules:  # as it is in the process that started the workers
        spec = util.spec_from_file_location("_vibebot", {package!r})
        sys.modules[spec.name] = util.module_from_spec(spec)
        import_module("_vibebot.with_xdist").join(pluginmanager, *{arguments!r})
"""


class Forwarder:
    """Passes the workers' events on. `options` make pytest load the plugin."""

    options = ("-p", _NAME)

    def __init__(self, plan: Plan, recorder: Recorder) -> None:
        folder = Path(os.environ["HOME"], ".vibebot", str(os.getpid()))
        folder.mkdir(parents=True, exist_ok=True)
        events, package = folder / "events", str(Path(__file__).with_name("__init__.py"))
        arguments = encode(recorder.setup), encode(plan), str(events)
        plugin = _PLUGIN.format(package=package, arguments=arguments)
        (folder / f"{_NAME}.py").write_text(plugin, "utf-8")
        sys.path.append(str(folder))
        self._events = os.open(events, os.O_RDONLY | os.O_CREAT)
        self._recorder, self._unsent = recorder, b""

    def forward(self) -> None:
        while data := os.read(self._events, 1 << 20):
            lines, _, self._unsent = (self._unsent + data).rpartition(b"\n")
            self._recorder.write(b"\n" + lines + b"\n")

    def pytest_runtest_logreport(self) -> None:
        self.forward()

    def pytest_runtest_logstart(self) -> None:
        self.forward()


def join(manager: Any, setup: bytes, plan: bytes, events: str) -> None:
    from .with_pytest import Plugin

    walls, asked = Setup(**json.loads(setup)), Plan(**json.loads(plan))
    imports.prefer_copy(walls, asked.home)
    recorder = Recorder(walls, asked, os.open(events, os.O_WRONLY | os.O_APPEND))
    recorder.worker = os.environ.get("PYTEST_XDIST_WORKER", "")
    manager.register(Plugin(asked, recorder))
