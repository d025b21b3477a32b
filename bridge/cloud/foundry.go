package cloud

import (
	"errors"
	"net/http"
	"regexp"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

func openFoundry(v variables) (*account, error) {
	const keyName = "ANTHROPIC_FOUNDRY_API_KEY"
	resource := v.first("ANTHROPIC_FOUNDRY_RESOURCE")
	if valid, _ := regexp.MatchString(`^[A-Za-z0-9-]+$`, resource); !valid && v.first("ANTHROPIC_FOUNDRY_BASE_URL") == "" {
		return nil, errors.New("no resource for foundry; " +
			"set ANTHROPIC_FOUNDRY_RESOURCE to its name, or ANTHROPIC_FOUNDRY_BASE_URL to its URL")
	}
	from, found := v.tokenIn("ANTHROPIC_FOUNDRY_AUTH_TOKEN", keyName)
	if !found {
		from = helper{
			source:  "the az command",
			command: "az account get-access-token --resource https://ai.azure.com --query accessToken --output tsv",
			advice:  "run `az login`, or set " + keyName,
		}.login(v)
	}
	a := &account{
		base:      "https://" + resource + ".services.ai.azure.com/anthropic",
		login:     from,
		address:   addressFoundry,
		authorize: showToken,
	}
	if from.source == keyName {
		a.authorize = func(r *http.Request, _ []byte, g *grant) error {
			r.Header.Set("X-Api-Key", g.token)
			r.Header.Set("Api-Key", g.token) // Azure's gateways read this one
			return nil
		}
	}
	return a, nil
}

// addressFoundry leaves the model's id, which is a deployment's name unless the user chose another.
func addressFoundry(c *call) {
	c.fields.Set("model", rawjson.String(claude.Newest(c.fields.Text("model"))))
	c.url = strings.TrimSuffix(c.url, "/v1") + "/v1/messages"
	if c.counting {
		c.url += "/count_tokens"
	}
}
