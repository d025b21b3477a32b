package upgrade_test

import (
	"testing"

	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/internal/upgrade"
	"github.com/mcpbridge/mcpbridge/mcpclient"
	"github.com/mcpbridge/mcpbridge/mcpclient/oauth"
)

func TestWhichEntriesCompeteForAnOldSignIn(t *testing.T) {
	const url = "https://mcp.example/mcp"
	const at = `"url": "` + url + `"`
	for name, c := range map[string]struct {
		entry       string // in another file
		carriedOver bool
	}{
		"the same entry":                 {`"a": {` + at + `}`, true},
		"the same entry with a variable": {`"a": {` + at + `, "oauth": {"clientId": "${ID}"}}`, true},
		"another URL":                    {`"b": {"url": "https://other.example/mcp"}`, true},
		"one with a key of its own":      {`"b": {` + at + `, "headers": {"Authorization": "Bearer x"}}`, true},
		"a file that is broken":          {`"b": {`, true},
		"another name":                   {`"b": {` + at + `}`, false},
		"one that is disabled":           {`"b": {` + at + `, "disabled": true}`, false},
		"other scopes":                   {`"a": {` + at + `, "oauth": {"scopes": ["read"]}}`, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("XDG_CONFIG_HOME", t.TempDir())
			state := store.Dir(t.TempDir())
			signIns := state.SignIns()
			err := signIns.Update(url, func(old *oauth.SignIn) error {
				old.Token = &transport.Token{AccessToken: "old"}
				return nil
			})
			testkit.Equal(t, err, nil)
			file := testkit.Write(t, t.TempDir()+"/config.json", `{"mcpServers": {`+c.entry+`}}`)
			server := mcpclient.Config{Name: "a", URL: url}

			testkit.Equal(t, upgrade.SignIns(state, []mcpclient.Config{server}, file), nil)
			signIn := testkit.Must(signIns.Load(mcpclient.SignInKey(server)))
			testkit.Equal(t, signIn.Token != nil, c.carriedOver)
			testkit.Equal(t, signIn.Ended == "", c.carriedOver)
			testkit.Expect(t, !signIns.HasVersion1(url), "no sign-in of version 1 for %s", url)
		})
	}
}
