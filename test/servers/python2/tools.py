"""What the two servers here share. ../README.md describes their arguments and tools."""

import os
from collections.abc import Awaitable, Callable

import anyio


def record(event: str, text: str) -> None:
    """Adds a line to the journal."""
    with open(os.environ["JOURNAL"], "a", encoding="utf-8") as journal:
        journal.write(f"{event} {text}\n")


def repeat(text: str, times: int) -> str:
    """Repeats a text."""
    record("repeat", text)
    return text * times


async def hold(text: str, report_progress: Callable[[float, float, str], Awaitable[None]]) -> None:
    """Does the work of the tool wait."""
    record("wait", text)
    try:
        await report_progress(1, 2, f"holding {text}")
        await anyio.sleep_forever()
    except anyio.get_cancelled_exc_class():
        record("cancelled", text)
        raise
