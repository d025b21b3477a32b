package registry_test

import (
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/registry"
)

// inLanguage returns the fixture's tools in one language, and a request for each.
func inLanguage(language string) (catalog *registry.Catalog, requests []query) {
	var tools []registry.Tool
	for line := range strings.Lines(testkit.Read("testdata/cjk.txt")) {
		columns := strings.Split(strings.TrimSpace(line), " | ")
		if columns[0] == language {
			tools = append(tools, tool("s", columns[1], columns[2]))
			requests = append(requests, query{Query: columns[3], Gold: columns[1:2]})
		}
	}
	return registry.New(tools), requests
}

func first(catalog *registry.Catalog, query string) string {
	matches := catalog.Search(query, 1, nil)
	if len(matches) == 0 {
		return "nothing"
	}
	return matches[0].Original
}

func TestRecallInKoreanChineseAndJapanese(t *testing.T) {
	for language, want := range map[string]int{"ko": 24, "zh": 8, "ja": 8} {
		t.Run(language, func(t *testing.T) {
			catalog, requests := inLanguage(language)
			hits := 0
			for _, request := range requests {
				if got := first(catalog, request.Query); got == request.Gold[0] {
					hits++
				} else {
					t.Logf("%s: got %s, want %s", request.Query, got, request.Gold[0])
				}
			}
			t.Logf("ranked first: %d of %d", hits, len(requests))
			testkit.Equal(t, hits, want)
		})
	}
}

func TestSearchFindsPartsOfWords(t *testing.T) {
	catalog, _ := inLanguage("ko")
	for query, want := range map[string]string{
		"메일":                 "t01",
		"알림":                 "t03",
		"책":                  "t04",
		"책이":                 "t04",
		"\u110e\u1162\u11a8": "t04", // 책 as separate letters, as in a file name on macOS
		"Slack채널에":           "t05",
		"채널":                 "t05",
		"slack":              "t05",
		"ＳＱＬ":                "t06",
		"github":             "t17",
		"GitHub™":            "t17",
		"ｔ０９":                "t09",
		"냉장고":                "nothing",
	} {
		t.Run(query, func(t *testing.T) { testkit.Equal(t, first(catalog, query), want) })
	}
}
