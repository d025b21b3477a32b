"""Finding the daemon."""

import copy
import json
import os
import subprocess
import warnings
from importlib import metadata
from pathlib import Path

from ._errors import BridgeWarning, NotRunError, UsageError
from ._types import Json, Options


def warn(text: str) -> None:
    warnings.warn(text, BridgeWarning, stacklevel=2)


def find_binary() -> Path:
    """Returns the command that was installed with this package, and never one from PATH."""
    in_target = Path(__file__).parent.parent / "bin" / "mcpbridge"  # pip's --target records a wrong path
    recorded = [Path(str(file.locate())) for file in metadata.files("mcpbridge") or [] if file.name == "mcpbridge"]
    for path in [in_target, *recorded]:
        if path.is_file():
            return path
    raise NotRunError("the mcpbridge command is missing from this environment; install the wheel again")


class Caller:
    """What a program brings to the daemon: its options, and its variables and directory as they were at first."""

    def __init__(self, options: Options, approves: bool) -> None:
        self._env = dict(os.environ)
        try:
            self._cwd = os.getcwd()
        except FileNotFoundError as error:
            raise UsageError("the working directory has been removed; change to one that exists") from error
        given: Json = {key: value for key, value in options.items() if value is not None}
        given = copy.deepcopy(given)
        flags = {"config": "--config", "cwd": "--dir", "profile": "--profile"}
        self._flags = [f"{flag}={os.fspath(given[key])}" for key, flag in flags.items() if key in given]
        # The daemon refuses an option that it does not know.
        self._params = {key: value for key, value in given.items() if key not in ("config", "cwd")}
        self._params["approve"] = approves
        self.greeting = self.params_with({"env": self._env})

    def params_with(self, params: Json) -> Json:
        """Adds a request's own params. They cannot lift the bridge's restrictions."""
        if clash := params.keys() & self._params.keys() - {"timeout"}:
            raise UsageError(f"not run: {min(clash)} is set for the whole bridge; open another for this")
        return self._params | params

    def find_socket(self) -> str:
        """Starts the daemon if none is running, and returns the path of its socket."""
        command = [str(find_binary()), "socket", "--json", *self._flags]
        try:
            done = subprocess.run(
                command, env=self._env, cwd=self._cwd, input="", capture_output=True, encoding="utf-8", check=False
            )
        except OSError as error:
            raise NotRunError(f"cannot run mcpbridge: {error}") from error
        if done.returncode != 0:
            kind = UsageError if done.returncode == 2 else NotRunError
            raise kind(done.stderr.removeprefix("mcpbridge: ").strip())
        for line in done.stderr.splitlines():
            warn(line.removeprefix("mcpbridge: "))
        return str(json.loads(done.stdout))
