package registry_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/registry"
)

func TestMain(m *testing.M) {
	testkit.Seed()
	m.Run()
}

func tool(server, name, description string) registry.Tool {
	return registry.Tool{Name: registry.Name(server, name), Server: server, Original: name, Text: func() (string, string) { return description, "" }}
}

func ExampleCatalog_Search() {
	catalog := registry.New([]registry.Tool{
		tool("files", "read_file", "Read the contents of a file."),
		tool("files", "create_directory", "Create a new directory."),
		tool("mail", "send", "Send an email."),
	})
	fmt.Println(catalog.Search("make a folder", 1, nil)[0].Name)
	// Output: files__create_directory
}

// Stored conversations hold these names, so they may never change.
func TestNamesAreStable(t *testing.T) {
	for _, c := range [][3]string{
		{"files", "read_file", "files__read_file"},
		{"a", "b__c", "a__b__c"},
		{"a__b", "c", "a_b-h5cfis3h2__c-h1l4jg1jm"},
		{"mail", "inbox.list", "mail__inbox_list-h0se9akek"},
		{"db", "查询", "db__x-h634f63t3"},
	} {
		testkit.Equal(t, registry.Name(c[0], c[1]), c[2])
	}
}

func TestNamesAreValidOwnedAndDistinct(t *testing.T) {
	valid := regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)
	part := rapid.OneOf(rapid.StringMatching(`[ab_.]{1,4}`), rapid.StringMatching(`a{30,70}[ab]`), rapid.StringN(1, 80, -1))
	rapid.Check(t, func(t *rapid.T) {
		pairs := make(map[string][2]string)
		for range 40 {
			server, own := part.Draw(t, "server"), part.Draw(t, "tool")
			name := registry.Name(server, own)
			// A server may also copy a hashed name on purpose.
			prefix, rest, _ := strings.Cut(name, "__")
			for _, pair := range [][2]string{{server, own}, {prefix, rest}} {
				name := registry.Name(pair[0], pair[1])
				if other, taken := pairs[name]; !valid.MatchString(name) || !registry.Owns(pair[0], name) || taken && other != pair {
					t.Fatalf("%q gives %q, which %q has", pair, name, other)
				}
				pairs[name] = pair
			}
		}
	})
}

func TestSearch(t *testing.T) {
	catalog := registry.New([]registry.Tool{
		tool("github", "create_issue", "Open a new issue in a GitHub repository."),
		tool("jira", "create_issue", "Open a new issue in a project."),
		tool("jira", "search", "Issue search: create issue filters, list issues, issue after issue."),
		tool("browser", "takeScreenshot", "Capture the page."),
		tool("stock", "查询库存", "查询商品库存"),
		tool("files", "list", "Show what is in a directory."),
	})
	for query, want := range map[string]string{
		"jira__create_issue":            "jira__create_issue",
		"search":                        "jira__search",
		"please use `files__list` here": "files__list",
		"file a bug on github":          "github__create_issue",
		"creating issues in Jira":       "jira__create_issue",
		"screen shot":                   "browser__takeScreenshot",
		"库存":                            registry.Name("stock", "查询库存"),
	} {
		testkit.Equal(t, catalog.Search(query, 3, nil)[0].Name, want)
	}
	testkit.Equal(t, len(catalog.Search("the of and", 3, nil)), 0)
	testkit.Equal(t, catalog.Search("create_issue", 1, func(t registry.Tool) bool { return t.Server == "jira" })[0].Name, "jira__create_issue")
	testkit.Equal(t, strings.Join(catalog.Nearest("jira__craete_issue", nil), " "), "jira__create_issue")
	testkit.Equal(t, len(catalog.Nearest("something_else_entirely", nil)), 0)
	found, ok := catalog.Lookup("files__list")
	testkit.Expect(t, ok && found.Original == "list", "the tool list, got %+v", found)
}
