package control

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/doctor"
)

// checkProfile refuses a profile that the config does not have.
func (s *session) checkProfile(c *tool.Caller) error {
	return s.scope.Router().Gate.Check(&tool.Caller{Profile: c.Profile})
}

// serversOf returns the names of the servers in c's profile.
func (s *session) serversOf(c *tool.Caller) []string {
	return s.scope.Router().Gate.Servers(&tool.Caller{Profile: c.Profile})
}

// narrowNotices rewords those of a status that may name servers outside c's profile.
func narrowNotices(c *tool.Caller, status Status) Status {
	if c.Profile == "" {
		return status
	}
	for i, notice := range status.Notices {
		status.Notices[i] = noticeFor(c.Profile, notice)
	}
	status.Notices = slices.Compact(status.Notices)
	return status
}

// narrowFindings keeps those about the servers of c's profile.
func (s *session) narrowFindings(c *tool.Caller, findings []doctor.Finding) []doctor.Finding {
	if c.Profile == "" {
		return findings
	}
	ours := s.serversOf(c)
	return slices.DeleteFunc(findings, func(finding doctor.Finding) bool {
		name, isServer := strings.CutPrefix(finding.Subject, "server ")
		return !isServer || !slices.Contains(ours, name)
	})
}

// noticeFor returns a scope's notice as a profile's caller gets it. One about anything else may name other servers.
func noticeFor(profile, notice string) string {
	if strings.Contains(notice, fmt.Sprintf("profile %q", profile)) {
		return notice
	}
	return "the config needs a look; `mcpbridge status`, without a profile, says why"
}
