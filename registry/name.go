package registry

import (
	"crypto/sha256"
	"encoding/base32"
	"strings"
	"unicode"
)

// MaxName is the longest tool name that every Claude platform takes.
const MaxName = 64

const (
	separator = "__"
	hashMark  = "-h"
	hashLen   = 8
	// longestPrefix leaves room for a recognizable part of any tool's name.
	longestPrefix = 40
)

// Name returns the name under which Claude sees a server's tool: server__tool
// where that is valid and unambiguous, else a cleaned form that ends in a hash.
// It depends on its two arguments alone, and different pairs get different names.
func Name(server, tool string) string {
	plain := server + separator + tool
	if len(plain) <= MaxName && plainServer(server) && tool != "" && valid(tool) && !looksHashed(tool) {
		return plain
	}
	prefix := Prefix(server) + separator
	return prefix + clean(tool, MaxName-len(prefix)-len(hashMark)-hashLen) + hash(server+"\x00"+tool)
}

// WellFormed reports whether name has only the characters and the length that a [Name] may have.
func WellFormed(name string) bool { return len(name) <= MaxName && valid(name) }

// Readable returns server__tool for a person to type, where [Name] had to hide letters
// of another script or a dot. If that could be read in two ways, it returns the Name.
func Readable(server, tool string) string {
	plain := server + separator + tool
	odd := func(r rune) bool { return !validRune(r) && r != '.' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	if valid(plain) || strings.ContainsFunc(plain, odd) ||
		strings.Index(plain, separator) != strings.LastIndex(plain, separator) {
		return Name(server, tool)
	}
	return plain
}

// MaxShort is the longest name for an MCP client, which adds a prefix of its own.
const MaxShort = 48

// Short returns a [Name] within [MaxShort]. A longer one keeps both its ends, and gets a hash.
func Short(name string) string {
	if len(name) <= MaxShort {
		return name
	}
	const room = MaxShort - len(hashMark) - hashLen
	const head, tail = room * 2 / 3, room - room*2/3 - 1
	return name[:head] + "-" + name[len(name)-tail:] + hash(name)
}

// MayBeShort reports whether name may be what [Short] made of a longer one.
func MayBeShort(name string) bool { return len(name) == MaxShort && looksHashed(name) }

// Owns reports whether name can be one of server's, so that a call need not
// wait for any other server's listing.
func Owns(server, name string) bool {
	prefix, _, found := strings.Cut(name, separator)
	return found && (prefix == server && plainServer(server) || looksHashed(name) && prefix == Prefix(server))
}

// plainServer reports whether the first separator in a name is sure to be the one after server.
func plainServer(server string) bool {
	return server != "" && valid(server) && !strings.Contains(server+"_", separator) && !looksHashed(server)
}

// Prefix returns a name for the server that has only letters, digits, - and _.
func Prefix(server string) string {
	if plainServer(server) && len(server) <= longestPrefix {
		return server
	}
	return clean(server, 16) + hash(server)
}

func validRune(r rune) bool {
	return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || r == '_' || r == '-'
}

func valid(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return !validRune(r) })
}

// clean joins the usable parts of s. Of a long one it keeps both ends, where names differ most.
func clean(s string, limit int) string {
	s = strings.Join(strings.FieldsFunc(s, func(r rune) bool { return !validRune(r) || r == '_' }), "_")
	if len(s) > limit {
		s = s[:limit/2] + "-" + s[len(s)-(limit-limit/2-1):]
	}
	if s == "" {
		return "x"
	}
	return s
}

// hash opens with a digit, so that few real names look hashed; those that do are hashed too.
func hash(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hashMark + string('0'+sum[31]%10) + strings.ToLower(base32.HexEncoding.EncodeToString(sum[:5]))[:hashLen-1]
}

func looksHashed(s string) bool {
	at := len(s) - hashLen
	return at >= len(hashMark) && strings.HasSuffix(s[:at], hashMark) && s[at] >= '0' && s[at] <= '9'
}
