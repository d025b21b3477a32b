#!/bin/sh
# A PermissionRequest hook that tells someone of a question, and leaves the answer to them.
# Its arguments are a command, which gets the message as one more: ./notify.sh notify-send mcpbridge
set -eu
[ $# -gt 0 ] || set -- logger -t mcpbridge

# The call's arguments, which a model wrote, stay out of the message. `mcpbridge approvals` shows them.
message=$(python3 -c '
import json, sys
question = json.load(sys.stdin)
print("{tool_name} needs approval. To let it run: mcpbridge approve {approval_id}".format_map(question))
')

# Stdout is for an answer.
"$@" "$message" >&2
