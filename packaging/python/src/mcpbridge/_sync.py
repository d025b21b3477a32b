"""The client for threads. Each request has a connection to itself, so none waits for another."""

from __future__ import annotations

import contextlib
import json
import math
import os
import socket
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, cast

from . import _protocol as protocol
from ._daemon import Caller
from ._errors import OutcomeUnknownError, UsageError
from ._types import Answer, Approval, Json, OnEvent, Options, RunResult, ToolResult

if TYPE_CHECKING:
    from anthropic.lib.tools import BetaBuiltinFunctionTool
    from anthropic.types import MessageParam, ToolParam
    from typing_extensions import Self, Unpack

Approve = Callable[[Approval], Answer]


class _Connection:
    def __init__(self, path: str, greeting: Json, approve: Approve | None) -> None:
        self._approve = approve
        self._limit = math.inf
        self.pid = os.getpid()
        self.settled = True  # no request is under way
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.settimeout(None)  # whatever the program's default is
        self._lines = self._socket.makefile("rb")
        try:
            with protocol.connecting():
                self._socket.connect(path)
                self._limit = self.request("connection/open", greeting)["max_message"]
        except BaseException:
            self.close()
            raise

    def request(self, method: str, params: Json, on_event: OnEvent | None = None) -> Json:
        line = protocol.encode_request(1, method, params, self._limit)
        self.settled = False
        if not self._send(line):
            raise protocol.UndeliveredError(protocol.GONE)
        while "method" in (message := self._receive()):
            if message["method"] == "run/event":
                protocol.show(message["params"], on_event)
            elif message["method"] == "run/approve" and self._approve:
                self._send(protocol.encode_answer(message, self._approve(message["params"]), on_event))
        self.settled = True
        return protocol.result_of(message)

    def _send(self, line: bytes) -> bool:
        try:
            self._socket.sendall(line, getattr(socket, "MSG_NOSIGNAL", 0))
        except ConnectionError:
            return False
        return True

    def _receive(self) -> Json:
        with contextlib.suppress(ConnectionError):
            if (line := self._lines.readline()).endswith(b"\n"):
                return cast(Json, json.loads(line))
        raise OutcomeUnknownError(protocol.LOST)

    def hang_up(self) -> None:
        """Cancels the work, and wakes the thread that waits for it. After a fork, that work is the parent's."""
        if self.pid == os.getpid():
            with contextlib.suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.hang_up()
        self._lines.close()
        self._socket.close()


class Bridge:
    """The tools of your MCP servers. It starts the daemon if need be, and may be shared between threads."""

    def __init__(self, *, approve: Approve | None = None, **options: Unpack[Options]) -> None:
        self._caller = Caller(options, approves=approve is not None)
        self._approve = approve
        self._lock = threading.Lock()
        self._idle: list[_Connection] = []
        self._busy: set[_Connection] = set()
        self._closed = False
        self._path = self._caller.find_socket()
        self._idle.append(self._connect())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Cancels the calls under way. The daemon and its servers go on, for the next program."""
        with self._lock:
            self._closed = True
            for connection in self._busy:
                connection.hang_up()
            self._drop_idle()

    def tools(self) -> list[ToolParam]:
        """Returns the `tools` of a Messages request."""
        return cast("list[ToolParam]", self._request("tools/list", {})["tools"])

    def instructions(self) -> str:
        """Returns what the servers say about their tools, for the system prompt."""
        return str(self._request("tools/list", {}).get("instructions", ""))

    def runnable_tools(self) -> list[BetaBuiltinFunctionTool]:
        """Returns the tools for the SDK's `tool_runner`."""
        from ._runner import RunnableTool, Stop

        stop = Stop()
        return [RunnableTool(definition, stop, self._execute) for definition in self.tools()]

    def execute(self, reply: object) -> MessageParam:
        """Runs the calls in Claude's reply under your rules, and returns the user message with their results."""
        return cast("MessageParam", self._execute(reply, None))

    def call(self, name: str, arguments: Mapping[str, Any] | None = None) -> ToolResult:
        """Calls one tool on your own word, and raises ToolError if it fails."""
        return protocol.checked_call(self._request("tools/call", {"name": name, "arguments": arguments or {}}))

    def run(self, prompt: str, *, on_event: OnEvent | None = None, **params: Any) -> RunResult:
        """Has Claude do a whole task, as `mcpbridge ask` does."""
        return protocol.checked_run(self._request("run", {"prompt": prompt, **params}, on_event))

    def _execute(self, reply: object, on_event: OnEvent | None) -> Json:
        return self._request("tools/execute", {"turn": reply, "strict": True}, on_event)

    def _request(self, method: str, params: Json, on_event: OnEvent | None = None) -> Json:
        params = self._caller.params_with(params)
        with contextlib.suppress(protocol.UndeliveredError), self._borrow() as connection:
            return connection.request(method, params, on_event)
        self._path = self._caller.find_socket()
        with self._lock:
            self._drop_idle()
        with self._borrow() as connection:
            return connection.request(method, params, on_event)

    def _connect(self) -> _Connection:
        return _Connection(self._path, self._caller.greeting, self._approve)

    @contextlib.contextmanager
    def _borrow(self) -> Iterator[_Connection]:
        """Lends a connection. One that is left in mid-request, as by Ctrl-C, is closed, which cancels its call."""
        connection = self._take_idle() or self._connect()
        try:
            with self._lock:
                if self._closed:
                    raise UsageError(protocol.CLOSED)
                self._busy.add(connection)
            yield connection
        finally:
            with self._lock:
                self._busy.discard(connection)
                if connection.settled and not self._closed:
                    self._idle.append(connection)
                else:
                    connection.close()

    def _take_idle(self) -> _Connection | None:
        with self._lock:
            if self._closed:
                raise UsageError(protocol.CLOSED)
            if self._idle and self._idle[0].pid != os.getpid():
                self._drop_idle()
            return self._idle.pop() if self._idle else None

    def _drop_idle(self) -> None:
        while self._idle:
            self._idle.pop().close()
