"""Calls functions in another Python: one for another processor, back end or circlet.

The child finds the function's module in tools/, or on the path that its variables give it.
"""

import contextlib
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Mapping
from typing import Any


class ChildDied(Exception):
    pass


class ChildPython:
    """It starts at the first call, and works only while its caller waits."""

    def __init__(self, name: str, variables: Mapping[str, str], python: str = sys.executable):
        self.name, self._variables, self._python = name, variables, python
        self._process: subprocess.Popen | None = None

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Gives the function's result, or raises what it raised."""
        process = self._process = self._process or subprocess.Popen(
            [self._python, __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **self._variables},
        )
        try:
            pickle.dump((function, arguments), process.stdin)
            process.stdin.flush()
            result, error = pickle.load(process.stdout)
        except (EOFError, BrokenPipeError):
            self._process = None
            process.communicate()
            raise ChildDied(f"{self.name} ended with status {process.returncode}") from None
        if error is not None:
            raise error
        return result


def _serve() -> None:
    with contextlib.suppress(BrokenPipeError), open(os.dup(1), "wb") as replies:
        os.dup2(2, 1)  # so that nothing printed is taken for a reply
        while sys.stdin.buffer.peek(1):
            function, arguments = pickle.load(sys.stdin.buffer)
            try:
                reply = function(*arguments), None
            except Exception as error:
                reply = None, error
            pickle.dump(reply, replies)
            replies.flush()


if __name__ == "__main__":
    _serve()
