"""A program on a real pseudo-terminal, which is also its controlling terminal."""

import os
from contextlib import contextmanager

import pexpect


class Screen:
    def __init__(self, child):
        self._child = child

    def expect(self, *texts):
        for text in texts:
            self._child.expect_exact(text)

    def type(self, keys, *expected):
        self._child.send(keys)
        self.expect(*expected)

    def wait(self):
        self._child.expect(pexpect.EOF)
        return self._child.wait()


@contextmanager
def terminal(command, cwd):
    env = os.environ | {"TERM": "xterm", "NO_COLOR": "1", "PROMPT_TOOLKIT_NO_CPR": "1"}
    program, *args = command
    with pexpect.spawn(program, args, cwd=cwd, env=env, encoding="utf-8", timeout=120) as child:
        yield Screen(child)
