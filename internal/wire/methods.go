package wire

import (
	"slices"
	"strings"
	"unicode"
)

// RelatedTask is the key of _meta by which a message of MCP 2025-11-25 names its task.
const RelatedTask = "io.modelcontextprotocol/related-task"

// ownMethods are MCP's. One that ends in a slash stands for all that begin so.
var ownMethods = []string{
	"initialize", "ping", "server/discover", "subscriptions/listen", "logging/setlevel", "completion/complete",
	"tools/list", "tools/call", "prompts/list", "prompts/get",
	"resources/list", "resources/templates/list", "resources/read", "resources/subscribe", "resources/unsubscribe",
	"tasks/", "roots/", "sampling/", "elicitation/",
	"notifications/initialized", "notifications/cancelled", "notifications/progress", "notifications/message",
	"notifications/tools/list_changed", "notifications/prompts/list_changed", "notifications/resources/list_changed",
	"notifications/resources/updated", "notifications/subscriptions/", "notifications/tasks/", "notifications/roots/",
}

// IsExtension reports whether a method is no part of MCP itself, in any spelling that a lenient peer might take.
func IsExtension(method string) bool {
	if method == "" || strings.ContainsFunc(method, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }) {
		return false
	}
	folded := strings.Trim(strings.ToLower(method), "/") + "/"
	return !slices.ContainsFunc(ownMethods, func(own string) bool {
		return folded == own+"/" || strings.HasSuffix(own, "/") && strings.HasPrefix(folded, own)
	})
}
