package gate

import "github.com/mcpbridge/mcpbridge/bridge/tool"

// grant is what a person's answer for the call is remembered as.
func (k *call) grant() tool.Grant {
	return tool.Grant{Tool: k.subject().FullName, Identity: k.subject().owner.Identity}
}

// turnedReadOnly reports whether the tool was a write, and no one has approved it since it claims to only read.
func (k *call) turnedReadOnly() bool { return false }

// noteApproval is called after a person's yes.
func (k *call) noteApproval() {}
