package gate

import (
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// checkMasks keeps a mask from being written over the secret that it stands for.
// A script may hold one, as each of its calls is checked.
func (k *call) checkMasks() error {
	mask := safetext.MaskIn(k.record.Arguments)
	if mask == "" || k.tool.Server == Reserved {
		return nil
	}
	k.record.Decision = tool.Invalid
	return tool.Usagef("the arguments hold %s, which the bridge put in the place of a secret; sending it could "+
		"overwrite the real value. Edit only the parts around it, or ask the user to make the change", mask)
}
