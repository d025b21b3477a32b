package config

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mcpbridge/mcpbridge/internal/policy"
)

// A Notice says what was skipped, and why.
type Notice struct {
	Text    string
	Profile string // that it is about, if any
}

// NotReloaded is the notice of a config that err kept from taking the place of the one in force.
func NotReloaded(err error) Notice {
	notice := Notice{Text: "the config was not reloaded, and the daemon keeps the one it had: " + err.Error()}
	if fault, ok := errors.AsType[*policy.ProfileError](err); ok {
		notice.Profile = fault.Profile
	}
	return notice
}

// For returns the text for a caller under a profile, or under none. One about anything else may name other servers.
func (n Notice) For(profile string) string {
	if profile == "" || profile == n.Profile {
		return n.Text
	}
	return "the config needs a look; `mcpbridge status`, without a profile, says why"
}

// NoticesFor is [Notice.For] for several.
func NoticesFor(profile string, notices []Notice) (texts []string) {
	for _, notice := range notices {
		texts = append(texts, notice.For(profile))
	}
	if profile == "" {
		return texts
	}
	return slices.Compact(texts)
}

func (l *loader) notice(format string, args ...any) { l.profileNotice("", format, args...) }

func (l *loader) profileNotice(profile, format string, args ...any) {
	l.Notices = append(l.Notices, Notice{Text: fmt.Sprintf(format, args...), Profile: profile})
}
