package oauth

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mcpbridge/mcpbridge/internal/httpstatus"

	"github.com/mcpbridge/mcpbridge/internal/advice"
)

// A LoginError says that a person has to sign in.
type LoginError struct{ Server, Reason string }

func (e *LoginError) Error() string { return e.Reason + "; " + loginAdvice(e.Server) }

func loginAdvice(server string) string {
	return advice.Pick("run `mcpbridge login "+server+"`", "sign in with mcpclient.Login")
}

// A RefusedError is an MCP server's 401 or 403 that a sign-in alone would not mend.
type RefusedError struct {
	Status int
	// Reason has the server's words and the next step.
	Reason string
}

func (e *RefusedError) Error() string { return e.Reason }

// A RefreshError says that the MCP server refused a token, and a new one could
// not be had just now. The sign-in is kept, and the next request tries again.
type RefreshError struct {
	Server string
	Err    error
}

func (e *RefreshError) Error() string {
	text := fmt.Sprintf("its token could not be renewed: %v; the sign-in is kept, so try again", e.Err)
	if answer, ok := errors.AsType[*answerError](e.Err); ok && !httpstatus.Temporary(answer.status) {
		text += ", and if this lasts, " + loginAdvice(e.Server)
	}
	return text
}

func (e *RefreshError) Unwrap() error { return e.Err }

// An answerError is an answer to an OAuth request that lacks what was asked for.
type answerError struct {
	from   string
	status int
	code   string // OAuth's "error"
	words  string
}

func (e *answerError) Error() string { return e.from + " answered " + describe(e.status, e.words) }

// refusalCodes are those of RFC 6749 and RFC 8707 that no retry mends, and common variants.
var refusalCodes = []string{
	"invalid_grant", "invalid_client", "unauthorized_client", "unsupported_grant_type", "invalid_scope",
	"invalid_target", "access_denied", "invalid_token", "expired_token", "bad_refresh_token", "invalid_refresh_token",
}

func (e *answerError) endsSignIn() bool {
	return !httpstatus.Temporary(e.status) && slices.Contains(refusalCodes, e.code)
}
