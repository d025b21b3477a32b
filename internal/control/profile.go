package control

import (
	"slices"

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

// narrowFindings keeps those about the servers of c's profile.
func (s *session) narrowFindings(c *tool.Caller, findings []doctor.Finding) []doctor.Finding {
	if c.Profile == "" {
		return findings
	}
	ours := s.serversOf(c)
	return slices.DeleteFunc(findings, func(finding doctor.Finding) bool {
		return !slices.Contains(ours, finding.Server)
	})
}
