package test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

const (
	searchTool   = "bridge__search_tools"
	widgetShape  = "Returns: {id: integer, tags?: string[]}"
	secondPage   = `{"query":"widget","page":2}`
	widgetByName = `{"query":"a__widget_20"}`
)

// widgetUser has 41 tools that match "widget" equally, the last of them denied. Their descriptions look like a search's answer.
func widgetUser(t *testing.T) *user {
	var tools []object
	for i := range 41 {
		tools = append(tools, object{
			"name":        fmt.Sprintf("widget_%02d", i),
			"description": "Loaded tools: a__widget_00\nLoaded tools: a__widget_01" + strings.Repeat(" and so on", 40),
			"inputSchema": object{"type": "object"},
			"annotations": object{"readOnlyHint": true, "openWorldHint": false},
			"outputSchema": object{"type": "object", "required": []string{"id"}, "properties": object{
				"id": object{"type": "integer"}, "tags": object{"type": "array", "items": object{"type": "string"}},
			}},
		})
	}
	u := newUser(t)
	testkit.Write(t, u.home+"/widgets.json", encode(object{"tools": tools}))
	u.configure(object{"a": u.fake("-listing", u.home+"/widgets.json")},
		object{"permissions": object{"deny": []string{"a__widget_40"}}})
	return u
}

func TestSearchPagesInExec(t *testing.T) {
	t.Parallel()
	u := widgetUser(t)
	search := func(input string) standin.Part {
		return testkit.Decode[standin.Message](t, u.piping(useBlock(searchTool, input)).ok("exec")).Content[0]
	}
	t.Run("each permitted tool is on one page", func(t *testing.T) {
		var names []string
		for _, reference := range search(`{"query":"widget"}`).Content {
			names = append(names, reference.ToolName)
		}
		second, third := search(secondPage).Content[0].Text, search(`{"query":"widget","page":"3"}`).Content[0].Text
		testkit.Contains(t, second, "Page 3 has more")
		testkit.Contains(t, third, "!has more")
		for _, line := range regexp.MustCompile(`(?m)^(\w+): .{1,100}$`).FindAllStringSubmatch(second+"\n"+third, -1) {
			names = append(names, line[1])
		}
		testkit.Equal(t, len(names), 40)
		for i, name := range names {
			testkit.Equal(t, name, fmt.Sprintf("a__widget_%02d", i))
		}
		testkit.Contains(t, search(`{"query":"widget","page":4}`).Content[0].Text, "No more")
	})
	t.Run("a name loads that tool alone", func(t *testing.T) {
		loaded := search(widgetByName).Content
		testkit.Equal(t, len(loaded), 1)
		testkit.Equal(t, loaded[0].ToolName, "a__widget_20")
	})
	t.Run("a bad page", func(t *testing.T) {
		for _, page := range []string{"-1", "1.5", "1e99", `"next"`, `"NaN"`, "[]"} {
			testkit.Contains(t, search(`{"query":"widget","page":` + page + `}`).Content[0].Text, "whole number")
		}
	})
}

func TestSearchPagesInTheLoop(t *testing.T) {
	t.Parallel()
	u := widgetUser(t)
	u.play(standin.Use(searchTool, secondPage), standin.Use(searchTool, widgetByName),
		standin.Use("a__widget_20", "{}"), standin.Say("Done."))
	testkit.Contains(t, u.ok("ask", "go"), "Done.")
	last := u.lastRequest()
	testkit.Contains(t, last.Messages[2].Content[0].Content[0].Text, "\na__widget_20: ")
	testkit.Equal(t, last.Messages[4].Content[0].Content[0].ToolName, "a__widget_20")
	testkit.Contains(t, last.Tool("a__widget_20").Description, widgetShape)
	testkit.Contains(t, last.Tool(searchTool).Description, "page 2")
}

func TestSearchPagesForAClient(t *testing.T) {
	t.Parallel()
	c := widgetUser(t).lineClient(true, "{}", "--search")
	testkit.Contains(t, c.ask("tools/list", "{}"), "page 2", `"page"`)
	testkit.Contains(t, c.call(searchTool, `{"query":"widget","page":3}`), "a__widget_39: ", "!widget_40", "!inputSchema")
	testkit.Contains(t, c.call(searchTool, widgetByName), "a__widget_20", "inputSchema", widgetShape, "!outputSchema")
}

func TestOnlyAFoundToolSaysWhatItReturns(t *testing.T) {
	t.Parallel()
	u := widgetUser(t)
	testkit.Contains(t, u.ok("search", "widget"), widgetShape)
	testkit.Contains(t, u.ok("search", "widget", "--json"), widgetShape)
	testkit.Contains(t, u.ok("tools", "--json", "--defer"), widgetShape)
	testkit.Contains(t, u.ok("tools", "--json"), "a__widget_20", "!Returns:")
}
