package claude

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// The SDK has its models only as constants, so the test reads its source.
func TestEveryModelOfTheSDKIsKnown(t *testing.T) {
	const sdk = "github.com/anthropics/anthropic-sdk-go/v2"
	list := exec.CommandContext(t.Context(), "go", "list", "-f", "{{.Dir}}", sdk)
	dir := strings.TrimSpace(string(testkit.Must(list.Output())))
	source := testkit.Read(filepath.Join(dir, "message.go"))
	constants := regexp.MustCompile(`\sModel = "([^"]+)"`).FindAllStringSubmatch(source, -1)
	if len(constants) == 0 {
		t.Fatal("the SDK's message.go names no models; find where they have moved")
	}
	for _, constant := range constants {
		if model := LookUp(constant[1], nil); !model.Priced() || model.Output == 0 || model.MaxOutput == 0 {
			t.Errorf("%s is missing from the table in models.go", constant[1])
		}
	}
}

func TestProvidersIDs(t *testing.T) {
	for id, plain := range map[string]string{
		"us.anthropic.claude-haiku-4-5-20251001-v1:0": "claude-haiku-4-5",
		"anthropic.claude-opus-4-6-v1":                "claude-opus-4-6",
		"claude-opus-4-5@20251101":                    "claude-opus-4-5",
		"anthropic/claude-sonnet-5.6":                 "claude-sonnet-5-6",
		"anthropic/claude-sonnet-5":                   "claude-sonnet-5",
	} {
		testkit.Equal(t, LookUp(id, nil), LookUp(plain, nil))
	}
	testkit.Expect(t, !LookUp("claude-opus-5-9", nil).Priced(), "no price for claude-opus-5-9")
}

func TestAnOwnPriceKeepsWhatIsKnownOfAModel(t *testing.T) {
	own := map[string]Model{"claude-haiku-4-5": {Input: 10}, "claude-opus-5": {Input: 10}}
	want := Model{Input: 10, CacheRead: 1, Context: 200_000, MaxOutput: 64_000, NoCompaction: true}
	want.Efforts, want.Thinking = noEffort, BudgetThinking
	testkit.Equal(t, LookUp("claude-haiku-4-5", own), want)
	testkit.Equal(t, LookUp("claude-opus-5", own).Context, million)
}

func TestNewestIsTheLastOfItsFamily(t *testing.T) {
	for _, family := range []string{"fable", "opus", "sonnet", "haiku"} {
		last := ""
		for name := range models {
			if strings.HasPrefix(name, "claude-"+family+"-") {
				last = max(last, name)
			}
		}
		testkit.Equal(t, Newest(family), last)
	}
	testkit.Equal(t, Newest("mine"), "mine")
}

func TestCostOfHourLongCacheWritesAndSearches(t *testing.T) {
	response := Response{Message: json.RawMessage(`{"usage":{"cache_creation_input_tokens":3000000,
		"cache_creation":{"ephemeral_1h_input_tokens":2000000},"server_tool_use":{"web_search_requests":100}}}`)}
	testkit.Equal(t, LookUp("claude-haiku-4-5", nil).Cost(response.Usage()), 1.25+2*2+1)
}

func TestOnlyClaudesOwnIDsAreClaude(t *testing.T) {
	ours := `claude-3-5-haiku-latest claude-3-5-sonnet-v2@20241022 openrouter/anthropic/claude-3.7-sonnet:thinking
		us-gov.anthropic.claude-opus-4-6-v1:0 databricks-claude-sonnet-4 claude-mythos-preview claude-opus-5[1m] arn:aws:bedrock:x`
	for id := range strings.FieldsSeq(ours) {
		if LookUp(id, nil).NotClaude {
			t.Errorf("%s is not taken for Claude", id)
		}
	}
	others := `smol-claude-distill Qwen3-14B-Claude-4.5-Opus-Distill-GGUF hf.co/x/Claude-4.5-Opus-Distill claude-distill
		qwen3-claude-opus-4-5 x/claude-sonnet-4:8b`
	for id := range strings.FieldsSeq(others) {
		if !LookUp(id, nil).NotClaude {
			t.Errorf("%s is taken for Claude", id)
		}
	}
}
