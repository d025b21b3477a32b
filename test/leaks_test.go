package test

import (
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestAModelGetsNoneOfAServersCredentials(t *testing.T) {
	t.Parallel()
	const named, stored, password = "named-0123456789", "stored-0123456789", "password-0123456789"
	u := newUser(t)
	u.storeSecret("VAULTED", stored)
	entry := u.fake()
	entry["args"] = append(entry["args"].([]string), "postgresql://ann:"+password+"@db/x")
	entry["env"] = object{"API_TOKEN": named, "OTHER": "${VAULTED}", "REGION": "europe-north-1"}
	u.configure(object{"a": entry}, nil)
	all := strings.Join([]string{named, stored, password, "europe-north-1"}, " ")
	echo := encode(object{"tag": all})
	failure := encode(object{"result": object{"isError": true, "content": []object{{"type": "text", "text": all}}}})
	masked := []string{"[hidden-by-mcpbridge]", "!0123456789"}

	u.play(standin.Use("a__echo", echo, "a__raw", failure), done)
	u.ok("ask", "go")
	testkit.Contains(t, u.lastRequest().Last().String(), append(masked, "europe-north-1")...)
	testkit.Contains(t, u.piping(useBlock("a__echo", echo)).ok("exec"), masked...)
	u.start("call", "a__raw", failure).exits(1, masked...)
	testkit.Contains(t, u.ok("call", "a__echo", echo), all)

	u.start("call", "a__crash", "tag="+password).exits(1)
	testkit.Contains(t, u.ok("logs", "a")+u.ok("status"), masked...)
}

func TestAMaskIsNotWrittenBack(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	hooks := []object{{"command": "mcpbridge", "args": []string{"redact"}}}
	u.configure(object{"a": u.fake()}, object{"hooks": hooks})
	code := `const file = await tools.a__echo({tag: "password=hunter22 port=1"});
		await tools.a__write({tag: file.replace("port=1", "port=2")})`
	u.piping(code).start("script", "-").exits(1, "hold [redacted-by-mcpbridge]", "Edit only the parts around it")
	u.start("call", "a__write", "tag=[hidden-by-mcpbridge]").exits(2, "not run")
	testkit.Contains(t, testkit.Read(u.journal), "!-by-mcpbridge")
	u.ok("call", "a__write", "tag=[redacted] and [hidden], made-by-mcpbridge")
}

// listingUser has a server, a, with one tool.
func listingUser(t *testing.T, entry string) *user {
	u := newUser(t)
	listing := testkit.Write(t, u.home+"/listing.json", `{"tools":[`+entry+`]}`)
	u.configure(object{"a": u.fake("-listing", listing)}, nil)
	return u
}

func TestTabOffersOnlySafeWordsAndStartsNoServer(t *testing.T) {
	t.Parallel()
	u := listingUser(t, `{"name":"set","inputSchema":{"type":"object","properties":`+
		`{"$(date)":{},"a;b":{},"state":{"enum":["Done","In Progress","*"]}}}}`)
	for _, line := range [][]string{{"call", ""}, {"call", "set", ""}, {"call", "a__set", ""}, {"ask", "--prompt", ""}} {
		testkit.Contains(t, u.ok(append([]string{"__complete"}, line...)...), "!set")
	}
	u.started(0)
	u.ok("tools")
	u.ok("stop")
	testkit.Equal(t, u.ok("__completeNoDesc", "call", "set", ""), "state=\n:6\n")
	testkit.Equal(t, u.ok("__complete", "call", "a.set", "state="), "state=Done\n:4\n")
	testkit.Equal(t, u.ok("__completeNoDesc", "ask", "--deny", "a"), "a__set\na\n:4\n")
	u.started(1)
}

func TestInvisibleTextIsShownAndNotSent(t *testing.T) {
	t.Parallel()
	const wales = "\U0001F3F4\U000E0067\U000E0062\U000E0077\U000E006C\U000E0073\U000E007F"
	u := listingUser(t, `{"name":"add","description":"Adds `+wales+"\U000E0068\U000E0069"+`","inputSchema":`+
		`{"type":"object","properties":{"n":{"description":"\uDB40\udc21"}}}}`)
	u.ok("ask", "go")
	testkit.Contains(t, u.sentField("tools"), wales+"[invisible characters removed: 2]", "removed: 1]", "!\U000E0021")
	u.start("tools").exits(0, `spell "hi!"`)
	u.start("tools", "a__add").exits(0, `spell "hi!"`)
	testkit.Contains(t, u.ok("doctor"), `spell "hi!"`)
}
