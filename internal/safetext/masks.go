package safetext

import (
	"bytes"
	"regexp"
	"sync"
)

// Hidden stands for a server's own credential, and Redacted for what the redact hook took out.
// They name the bridge, so that they can be told from ordinary text.
const (
	Hidden   = "[hidden" + signature + "]"
	Redacted = "[redacted" + signature + "]"

	signature = "-by-mcpbridge"
)

// MaskIn returns a mask that text holds, or "". It overlooks the brackets, which a URL would escape.
func MaskIn(text []byte) string {
	if !bytes.Contains(text, []byte(signature)) {
		return ""
	}
	for _, mask := range []string{Hidden, Redacted} {
		if bytes.Contains(text, []byte(mask[1:len(mask)-1])) {
			return mask
		}
	}
	return ""
}

var onlySoundsSecret = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)author([^i]|$)|(url|uri|host|file|path|dir|name|[_-]id)$`)
})

// CredentialName is [SecretName] without the names of what is only near a credential, such as AUTH_URL and GIT_AUTHOR.
func CredentialName(name string) bool {
	return SecretName(name) && !onlySoundsSecret().MatchString(name)
}
