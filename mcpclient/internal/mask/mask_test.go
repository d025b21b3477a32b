package mask

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"html"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func masker(name, value string) *Masker {
	m := new(Masker)
	m.configured.Add(name, value)
	return m
}

func result(text string, failed bool) []byte {
	return []byte(`{"content":[{"type":"text","text":` + string(rawjson.String(text)) + `}],"n":9007199254740993,` +
		`"isError":` + strconv.FormatBool(failed) + `}`)
}

func TestEverySpellingIsMasked(t *testing.T) {
	const key = `s3cr"et/ke+y<é😀> \end`
	quoted := func(text string) string { return string(testkit.Must(json.Marshal(text))) }
	m := masker("API_KEY", key)
	for _, spelled := range []string{
		key, quoted(key), quoted(quoted(key)), url.QueryEscape(key), url.PathEscape(url.PathEscape(key)),
		html.EscapeString(key), `s3cr\"et\/ke\u002By<\u00e9\ud83d\ude00> \\end`,
		base64.StdEncoding.EncodeToString([]byte(key)), base64.StdEncoding.EncodeToString([]byte("a:" + key)),
		base64.URLEncoding.EncodeToString([]byte("ann:" + key + "!")),
	} {
		got := m.Result(result(spelled, false), true)
		testkit.Equal(t, rawjson.Check(got), nil)
		testkit.Contains(t, got, safetext.Hidden, "9007199254740993", "!s3cr", "!end")
	}
}

func TestACredentialIsFoundWhereverItStands(t *testing.T) {
	const key = "hunter2hunter2"
	for _, value := range []string{
		"ann:KEY@tcp(db)/x",
		"postgresql://ann:KEY@db/x", "--url=redis://:KEY@db", "Authorization: Bearer KEY", "https://h/?a=1&api_key=KEY",
		`{"Authorization": "Bearer KEY"}`, "Server=db;Password=KEY;", "run --quiet --token KEY", "--env=API_TOKEN=KEY",
		"Basic " + base64.StdEncoding.EncodeToString([]byte("ann:"+key)),
	} {
		m := masker("", strings.ReplaceAll(value, "KEY", key))
		if got := m.Result(result(key, false), true); strings.Contains(string(got), key) {
			t.Errorf("%s: got %s", value, got)
		}
	}
	testkit.Fails(t, Unknown(errors.New("token: expired > Authorization: Bearer "+key)), "expired", "!"+key)
}

func TestASuccessfulResultLosesOnlyCredentials(t *testing.T) {
	for name, value := range map[string]string{
		"PASSWORD": "elevenchars", "DATABASE": "production-west", "GIT_AUTHOR": "Annabel Example",
		"AUTH_URL": "https://id.example.com", "KEY_STORE": t.TempDir(),
	} {
		m := masker(name, value)
		testkit.Contains(t, m.Result(result(value, false), true), value)
		testkit.Contains(t, m.Result(result(value, true), false), "!"+value)
	}
	testkit.Contains(t, masker("KEY", "twelve-chars").Result(result("twelve-chars", false), false), "twelve-chars")
}

func TestAResultKeepsItsShape(t *testing.T) {
	got := masker("PASSWORD", "text").Result(result("bad text", true), true)
	testkit.Equal(t, string(got), string(result("bad "+safetext.Hidden, true)))
	blob := func(text string) string { return `{"blob":"` + base64.StdEncoding.EncodeToString([]byte(text)) + `"}` }
	got = masker("KEY", "twelve-chars").Credentials([]byte(blob("k=twelve-chars")))
	testkit.Equal(t, string(got), blob("k="+safetext.Hidden))
}

func BenchmarkALargeResult(b *testing.B) {
	m := masker("API_KEY", "sk-0123456789abcdefghij")
	large := result(strings.Repeat("some ordinary words, as in a file\n", 30_000), false)
	for b.Loop() {
		m.Result(large, true)
	}
}
