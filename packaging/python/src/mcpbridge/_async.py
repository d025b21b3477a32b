"""The client for asyncio. An event loop's requests share one connection."""

from __future__ import annotations

import asyncio
import contextlib
import inspect
import itertools
import json
import math
import sys
from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, Any, cast

from . import _protocol as protocol
from ._daemon import Caller
from ._errors import OutcomeUnknownError, UsageError
from ._types import Answer, Approval, Json, OnEvent, Options, RunResult, ToolResult

if TYPE_CHECKING:
    from anthropic.lib.tools import BetaAsyncBuiltinFunctionTool
    from anthropic.types import MessageParam, ToolParam
    from typing_extensions import Self, Unpack

Approve = Callable[[Approval], Answer | Awaitable[Answer]]

IN_FLIGHT = 1024  # below the daemon's limit for a connection


class _Connection:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, approve: Approve | None) -> None:
        self._writer = writer
        self._approve = approve
        self._ids = itertools.count(1)
        self._slots = asyncio.Semaphore(IN_FLIGHT)
        self._inboxes: dict[int, asyncio.Queue[Json | None]] = {}
        self.limit = math.inf
        self.reading = asyncio.create_task(self._read(reader))
        self.reading.add_done_callback(self._end)

    async def _read(self, reader: asyncio.StreamReader) -> None:
        with contextlib.suppress(ConnectionError, asyncio.IncompleteReadError):
            while True:
                message = json.loads(await reader.readuntil())
                request = message["params"]["request"] if "method" in message else message["id"]
                if inbox := self._inboxes.get(request):
                    inbox.put_nowait(message)

    def _end(self, _: object) -> None:
        self._writer.transport.abort()
        for inbox in self._inboxes.values():
            inbox.put_nowait(None)

    def _send(self, line: bytes) -> bool:
        """Reports whether the line is on its way. A write to a daemon that has gone closes the writer at once."""
        if not self._writer.is_closing():
            self._writer.write(line)
        return not self._writer.is_closing()

    async def request(self, method: str, params: Json, on_event: OnEvent | None = None) -> Json:
        request = next(self._ids)
        line = protocol.encode_request(request, method, params, self.limit)
        async with self._slots:
            if self.reading.done() or not self._send(line):
                raise protocol.UndeliveredError(protocol.GONE)
            inbox = self._inboxes[request] = asyncio.Queue()
            try:
                response = await self._follow(inbox, on_event)
            except BaseException:
                self._send(protocol.encode(method="cancel", params={"id": request}))
                raise
            finally:
                del self._inboxes[request]
        return protocol.result_of(response)

    async def _follow(self, inbox: asyncio.Queue[Json | None], on_event: OnEvent | None) -> Json:
        while message := await inbox.get():
            if "method" not in message:
                return message
            if message["method"] == "run/event":
                protocol.show(message["params"], on_event)
            elif message["method"] == "run/approve" and self._approve:
                answer = self._approve(message["params"])
                if inspect.isawaitable(answer):
                    answer = await answer
                self._send(protocol.encode_answer(message, answer, on_event))
        raise OutcomeUnknownError(protocol.LOST)


class AsyncBridge:
    """Bridge, for asyncio. It may be shared between tasks, and cancelling one cancels its call."""

    def __init__(self, *, approve: Approve | None = None, **options: Unpack[Options]) -> None:
        self._caller = Caller(options, approves=approve is not None)
        self._approve = approve
        self._connecting: dict[asyncio.AbstractEventLoop, asyncio.Task[_Connection]] = {}
        self._connections: set[_Connection] = set()
        self._closed = False

    async def __aenter__(self) -> Self:
        await asyncio.shield(self._attempt())
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Cancels the calls under way. The daemon and its servers go on, for the next program."""
        self._closed = True
        readers = [connection.reading for connection in self._connections.copy()]
        for reading in readers:
            reading.get_loop().call_soon_threadsafe(reading.cancel)
        if ours := [reading for reading in readers if reading.get_loop() is asyncio.get_running_loop()]:
            await asyncio.wait(ours)

    async def tools(self) -> list[ToolParam]:
        """Returns the `tools` of a Messages request."""
        return cast("list[ToolParam]", (await self._request("tools/list", {}))["tools"])

    async def instructions(self) -> str:
        """Returns what the servers say about their tools, for the system prompt."""
        return str((await self._request("tools/list", {})).get("instructions", ""))

    async def runnable_tools(self) -> list[BetaAsyncBuiltinFunctionTool]:
        """Returns the tools for the SDK's `tool_runner`."""
        from ._runner import AsyncRunnableTool, Stop

        stop = Stop()
        return [AsyncRunnableTool(definition, stop, self._execute) for definition in await self.tools()]

    async def execute(self, reply: object) -> MessageParam:
        """Runs the calls in Claude's reply under your rules, and returns the user message with their results."""
        return cast("MessageParam", await self._execute(reply, None))

    async def call(self, name: str, arguments: Mapping[str, Any] | None = None) -> ToolResult:
        """Calls one tool on your own word, and raises ToolError if it fails."""
        return protocol.checked_call(await self._request("tools/call", {"name": name, "arguments": arguments or {}}))

    async def run(self, prompt: str, *, on_event: OnEvent | None = None, **params: Any) -> RunResult:
        """Has Claude do a whole task, as `mcpbridge ask` does."""
        return protocol.checked_run(await self._request("run", {"prompt": prompt, **params}, on_event))

    async def _execute(self, reply: object, on_event: OnEvent | None) -> Json:
        return await self._request("tools/execute", {"turn": reply, "strict": True}, on_event)

    async def _request(self, method: str, params: Json, on_event: OnEvent | None = None) -> Json:
        params = self._caller.params_with(params)
        attempt = self._attempt()
        with contextlib.suppress(protocol.UndeliveredError):
            return await (await asyncio.shield(attempt)).request(method, params, on_event)
        self._forget(attempt)
        return await (await asyncio.shield(self._attempt())).request(method, params, on_event)

    def _attempt(self) -> asyncio.Task[_Connection]:
        """Returns this loop's latest attempt to connect, which all of its tasks wait for."""
        if self._closed:
            raise UsageError(protocol.CLOSED)
        loop = asyncio.get_running_loop()
        if loop not in self._connecting:
            self._connecting[loop] = loop.create_task(self._connect())
        return self._connecting[loop]

    def _forget(self, attempt: asyncio.Task[Any]) -> None:
        if self._connecting.get(attempt.get_loop()) is attempt:
            del self._connecting[attempt.get_loop()]

    async def _connect(self) -> _Connection:
        attempt = cast("asyncio.Task[Any]", asyncio.current_task())
        connection = None
        try:
            path = await asyncio.to_thread(self._caller.find_socket)
            with protocol.connecting():
                connection = _Connection(*await asyncio.open_unix_connection(path, limit=sys.maxsize), self._approve)
                connection.limit = (await connection.request("connection/open", self._caller.greeting))["max_message"]
            if self._closed:
                raise UsageError(protocol.CLOSED)
        except BaseException:
            self._forget(attempt)
            if connection:
                connection.reading.cancel()
            raise

        def ended(_: object) -> None:
            self._connections.discard(connection)
            self._forget(attempt)

        self._connections.add(connection)
        connection.reading.add_done_callback(ended)
        return connection
