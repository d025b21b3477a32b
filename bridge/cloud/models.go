package cloud

import (
	"regexp"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
)

// dates are those of the models that the clouds know only with one. Later models have none.
var dates = map[string]string{
	"claude-haiku-4-5":  "20251001",
	"claude-sonnet-4-5": "20250929",
	"claude-opus-4-5":   "20251101",
	"claude-opus-4-1":   "20250805",
}

// splitModel takes apart a family's name or an id of Anthropic's. A provider's own id gives no name.
func splitModel(id string) (name, date string) {
	parts := regexp.MustCompile(`^(claude(?:-[a-z]+|-\d\d?)+)(?:-(\d{8}))?$`).FindStringSubmatch(claude.Newest(id))
	switch {
	case parts == nil:
		return "", ""
	case parts[2] == "":
		return parts[1], dates[parts[1]]
	}
	return parts[1], parts[2]
}

// bedrockModel returns the inference profile that keeps a request in the region's part of the world, if there is one.
func bedrockModel(id, region string) string {
	name, date := splitModel(id)
	switch {
	case name == "":
		return id
	case date != "":
		name += "-" + date + "-v1:0"
	case name == "claude-opus-4-6":
		name += "-v1"
	}
	for _, area := range []string{"us-gov", "us", "eu"} {
		if strings.HasPrefix(region, area+"-") {
			return area + ".anthropic." + name
		}
	}
	return "global.anthropic." + name
}

func vertexModel(id string) string {
	if name, date := splitModel(id); date != "" {
		return name + "@" + date
	}
	return claude.Newest(id)
}
