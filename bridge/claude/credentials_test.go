package claude_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestStreamAndAuthorizeSendTheSameHeaders(t *testing.T) {
	const untidy = "X-Team: a\nodd\nx-team : b:c\r\nanthropic-beta: more"
	describe := func(h http.Header) string {
		return fmt.Sprint(h["Authorization"], h["X-Api-Key"], h["X-Team"], h["Anthropic-Beta"])
	}
	for want, credentials := range map[string]claude.Credentials{
		"[Bearer key] [] [theirs] [own]":   {Key: " key\n"},
		"[Bearer token] [] [theirs] [own]": {Key: "key", AuthToken: "token"},
		"[Basic abc] [] [theirs] [own]":    {Key: "key", Headers: "authorization: Basic abc"},
		"[] [key] [theirs] [own]":          {Headers: "x-api-key: key"},
		"[Bearer key] [] [b:c] [more,own]": {Key: "key", Headers: untidy},
	} {
		t.Run(want, func(t *testing.T) {
			client := clientOf(t, credentials, func(w http.ResponseWriter, r *http.Request) {
				testkit.Equal(t, describe(r.Header), want)
				sending(answer())(w, r)
			})
			request := emptyRequest
			request.Header = http.Header{"X-Team": {"theirs"}, "Anthropic-Beta": {"own"}}
			testkit.Must(client.Stream(t.Context(), request, ignore))

			header := request.Header.Clone()
			header.Set("Authorization", "Bearer the caller's")
			header.Set("X-Api-Key", "the caller's")
			client.Authorize(header)
			testkit.Equal(t, describe(header), want)
		})
	}
}

func TestBadCredentialsAreNamedAndNotQuoted(t *testing.T) {
	for want, credentials := range map[string]claude.Credentials{
		"no API key":                  {Headers: "X-Team: hush"},
		"Credentials.AuthToken holds": {AuthToken: "hush hush"},
		"Credentials.Headers holds":   {Key: "key", Headers: "hush hush: value"},
	} {
		_, err := claude.New(credentials)
		testkit.Contains(t, fmt.Sprint(err), want, "!hush")
	}
}

func TestSecretsAreLentOnlyForTheirOwnURL(t *testing.T) {
	type credentials = claude.Credentials
	const gateway = "https://gateway.example"
	lender := credentials{AuthToken: "lent", Headers: "A: 1", BaseURL: gateway}
	testkit.Equal(t, credentials{}.Or(lender), lender)
	testkit.Equal(t, credentials{BaseURL: gateway + "/"}.Or(lender), lender)
	testkit.Equal(t, credentials{Headers: "B: 2", BaseURL: gateway}.Or(lender),
		credentials{AuthToken: "lent", Headers: "A: 1\nB: 2", BaseURL: gateway})
	for _, unchanged := range []credentials{
		{Key: "own", BaseURL: gateway},
		{AuthToken: "own"},
		{BaseURL: "https://elsewhere.example"},
		{Headers: "B: for the default URL"},
	} {
		testkit.Equal(t, unchanged.Or(lender), unchanged)
	}
}
