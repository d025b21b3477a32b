package oauth

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// expiresSoon is true in the last tenth of a token's life, taken as 1 s at least and a minute at most.
func expiresSoon(token *transport.Token) bool {
	if token == nil || token.ExpiresAt.IsZero() {
		return false
	}
	margin := min(max(token.ExpiresIn/10, 1), 60)
	return time.Until(token.ExpiresAt) < time.Duration(margin)*time.Second
}

// refresh replaces stale, unless someone else already has, and returns the sign-in as it then is.
// The authorization server's refusal is no error: it is recorded in [SignIn.Ended].
func (c *Client) refresh(ctx context.Context, key string, stale *transport.Token, metadataURL string) (SignIn, error) {
	var current SignIn
	err := c.Store.Update(key, func(s *SignIn) error {
		if s.Token != nil && s.Token.AccessToken == stale.AccessToken && s.Token.RefreshToken != "" {
			if err := c.renew(ctx, s, cmp.Or(metadataURL, s.MetadataURL)); err != nil {
				return err
			}
		}
		current = *s
		return nil
	})
	return current, err
}

func (c *Client) renew(ctx context.Context, s *SignIn, metadataURL string) error {
	fresh, err := c.redeem(ctx, *s, metadataURL)
	if answer, ok := errors.AsType[*answerError](err); ok && answer.endsSignIn() {
		last := *s.Token // good until the server refuses it
		last.RefreshToken = ""
		s.Token = &last
		s.Ended = "the last one could not be renewed: " + answer.Error()
		return nil
	}
	if err != nil {
		return err
	}
	s.Token = fresh
	return nil
}

// redeem trades the refresh token for a new token.
func (c *Client) redeem(ctx context.Context, s SignIn, metadataURL string) (*transport.Token, error) {
	if c.Settings.ClientID == s.ClientID {
		s.ClientSecret = cmp.Or(c.Settings.ClientSecret, s.ClientSecret) // it may have been replaced since
	}
	found, err := c.discover(ctx, metadataURL, s.Issuer)
	if err != nil {
		return nil, err
	}
	// Metadata that is missing for a moment must not pass for a move to another authorization server.
	lostResource := s.MetadataURL != "" && found.metadataURL == ""
	if found.metadata.Issuer != s.Issuer && (lostResource || !found.published()) {
		return nil, errors.New("the server's OAuth metadata is missing")
	}
	found.web.secrets = s.secrets()
	// A rotated token must be stored even if the caller has left.
	ctx = context.WithoutCancel(ctx)
	token, err := found.handler(s, "", nil).RefreshToken(ctx, s.Token.RefreshToken)
	return token, safetext.WithoutURL(err)
}
