package standin

import (
	"encoding/json"
	"slices"
)

const deferralRefused = "tools.0.custom.defer_loading: Extra inputs are not permitted"

// RefuseDeferral makes the stand-in act from now on as a gateway that knows neither defer_loading nor
// tool_reference. It answers a request that has one with a 400 whose body is only {"message": …}.
func (s *Server) RefuseDeferral() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.noDeferral = true
}

// stopsAtGateway reports whether the gateway rejects a request, and records it if so.
func (s *Server) stopsAtGateway(body []byte) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.noDeferral || !usesDeferral(body) {
		return false
	}
	s.rejections = append(s.rejections, deferralRefused)
	return true
}

func usesDeferral(body []byte) bool {
	var request struct {
		Tools    []map[string]json.RawMessage
		Messages []Message
	}
	if json.Unmarshal(body, &request) != nil {
		return false
	}
	for _, tool := range request.Tools {
		if tool["defer_loading"] != nil {
			return true
		}
	}
	return slices.ContainsFunc(request.Messages, func(message Message) bool {
		return slices.ContainsFunc(message.Content, hasReference)
	})
}

func hasReference(part Part) bool {
	return part.Type == "tool_reference" ||
		textAt(part.Rest["tool"], "type") == "tool_reference" ||
		slices.ContainsFunc(part.Content, hasReference)
}
