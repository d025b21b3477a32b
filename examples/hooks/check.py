#!/usr/bin/env python3
"""A PreToolUse hook. It keeps tools away from SSH keys, and has a person approve anything about production."""

import json
import sys


def decide(decision: str, reason: str) -> None:
    output = {"hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": reason}
    json.dump({"hookSpecificOutput": output}, sys.stdout)


def main() -> None:
    arguments = json.dumps(json.load(sys.stdin)["tool_input"])
    if ".ssh" in arguments:
        decide("deny", "SSH keys are off limits")
    elif "production" in arguments:
        decide("ask", "it touches production")


if __name__ == "__main__":
    main()
