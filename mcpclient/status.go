package mcpclient

// A State is where a server is in its life.
type State string

// A failed server, and one that needs a sign-in, is tried again on its next use.
const (
	Starting   State = "starting"
	Ready      State = "ready"
	Failed     State = "failed"
	NeedsLogin State = "needs-login"
)

// Status describes a server. It holds no secrets.
type Status struct {
	Name      string `json:"name"`
	State     State  `json:"state"`
	Tools     int    `json:"tools"`
	Transport string `json:"transport,omitzero"`
	Protocol  string `json:"protocol,omitzero"`
	PID       int    `json:"pid,omitzero"`
	Restarts  int    `json:"restarts"`
	// Error is the last failure, which a ready server has since got over.
	Error  string   `json:"error,omitzero"`
	Stderr []string `json:"stderr,omitzero"`
}

// Status describes the server without waiting for it.
func (s *Server) Status() Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	status := Status{Name: s.cfg.Name, State: Failed, Restarts: max(s.starts-1, 0), Stderr: s.output.tail()}
	if s.listing != nil {
		status.Tools = len(s.listing.Tools)
	}
	if s.lastErr != nil {
		status.Error = s.lastErr.Error()
	}
	if c := s.conn; c != nil {
		status.State, status.Transport, status.Protocol = Ready, c.kind, c.version
		if c.stdio != nil {
			status.PID = c.stdio.proc.pid
		}
	} else if s.busy != nil && s.listing != nil || s.lastErr == nil {
		status.State = Starting
	}
	if needsLogin(s.lastErr) {
		status.State = NeedsLogin
	}
	return status
}

// note keeps what the outcome of a request says about the server's health.
func (s *Server) note(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if needsLogin(err) {
		s.lastErr = s.mask.error(err)
	} else if err == nil && s.conn != nil {
		s.failures = 0
		if needsLogin(s.lastErr) {
			s.lastErr = nil
		}
	}
}
