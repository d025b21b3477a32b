from ._types import RunResult, ToolResult


class BridgeError(Exception):
    """A request that failed. `ran` says whether a tool ran, and is None if that is not known."""

    ran: bool | None = None


class NotRunError(BridgeError):
    """Nothing ran: the call was refused, or its server or the daemon was out of reach."""

    ran = False


class UsageError(NotRunError):
    """The config, an option, a tool's name or its arguments are wrong."""


class OutcomeUnknownError(BridgeError):
    """The call was sent, and no answer came. Check its effect before repeating it."""


class ToolError(BridgeError):
    """The tool ran and failed. `result` is None if a hook withheld it."""

    ran = True

    def __init__(self, message: str, result: ToolResult | None = None) -> None:
        super().__init__(message)
        self.result = result


class RunError(BridgeError):
    """A run ended without its answer. The messages of `result` show which calls ran."""

    def __init__(self, message: str, result: RunResult | None = None) -> None:
        super().__init__(message)
        self.result = result


class BridgeWarning(UserWarning):
    """Something that a person should know, such as a server that has failed."""
