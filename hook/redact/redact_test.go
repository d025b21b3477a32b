package redact_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/hook"
	"github.com/mcpbridge/mcpbridge/hook/redact"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestRedact(t *testing.T) {
	h := testkit.Must(redact.New(`ACME-\d+`))
	filler := strings.Repeat("a1B2", 9)
	blob := func(text string) string { return `{"blob":"` + base64.StdEncoding.EncodeToString([]byte(text)) + `"}` }
	for result, want := range map[string]string{
		`"key sk-ant-` + filler + ` and ghp_` + filler + `."`:                     `"key [redacted-by-mcpbridge] and [redacted-by-mcpbridge]."`,
		`"AKIA` + `ABCDEFGHIJKLMNOP, ACME-12"`:                                    `"[redacted-by-mcpbridge], [redacted-by-mcpbridge]"`,
		`"a\n-----BEGIN RSA PRIVATE KEY-----\nxx\n-----END RSA PRIVATE KEY-----"`: `"a\n[redacted-by-mcpbridge]"`,
		`"DB_PASSWORD=hunter22\nPORT=5432"`:                                       `"DB_PASSWORD=[redacted-by-mcpbridge]\nPORT=5432"`,
		`"{\"api_key\": \"two words\"}"`:                                          `"{\"api_key\": \"[redacted-by-mcpbridge]\"}"`,
		`"postgres://app:s3cret@db/x"`:                                            `"postgres://app:[redacted-by-mcpbridge]@db/x"`,
		`"Authorization: Bearer ` + filler + `"`:                                  `"Authorization: Bearer [redacted-by-mcpbridge]"`,
		`{"z":9007199254740993,"accessToken":"abc","a":"max_tokens: 100000"}`:     `{"z":9007199254740993,"accessToken":"[redacted-by-mcpbridge]","a":"max_tokens: 100000"}`,
		blob("secret=abcdef"):                                                     blob("secret=[redacted-by-mcpbridge]"),
	} {
		testkit.Equal(t, string(testkit.Must(h.After(hook.Call{}, []byte(result)))), want)
	}
}

func TestAnItemIsJudgedByTheKeyOfItsArray(t *testing.T) {
	h := testkit.Must(redact.New())
	for result, want := range map[string]string{
		`{"password":[{"user":"ann"},"hunter2"]}`: `{"password":[{"user":"ann"},"[redacted-by-mcpbridge]"]}`,
		`{"rows":[{"password":"x"},"plain"]}`:     `{"rows":[{"password":"[redacted-by-mcpbridge]"},"plain"]}`,
	} {
		testkit.Equal(t, string(testkit.Must(h.After(hook.Call{}, []byte(result)))), want)
	}
}
