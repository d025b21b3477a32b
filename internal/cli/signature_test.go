package cli

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestExamplesFitRealSchemas(t *testing.T) {
	count, patterned := 0, 0
	for _, path := range testkit.Must(filepath.Glob(filepath.Join(testkit.Shared(t, "listings"), "*.json"))) {
		for entry := range rawjson.Items(rawjson.Get([]byte(testkit.Read(path)), "tools")) {
			count++
			tool := translate.NewTool(rawjson.Text(entry, "name"), entry)
			arguments := callExample(t, tool)
			err := validate(rawjson.Get(entry, "inputSchema"), arguments)
			switch {
			case err == nil:
			case strings.Contains(err.Error(), "does not match pattern"), // a placeholder follows none
				strings.Contains(err.Error(), "not valid regex"): // JavaScript has patterns that Go lacks
				patterned++
			default:
				t.Errorf("%s of %s: %s: %v", tool.Name, filepath.Base(path), arguments, err)
			}
		}
	}
	t.Logf("%d tools, of which %d are not judged, because of a pattern", count, patterned)
}

// callExample returns what the server would get for the tool's example.
func callExample(t *testing.T, tool *translate.Tool) []byte {
	var params control.CallParams
	testkit.Equal(t, readArguments(&params, exampleWords(tool)), nil)
	checked, err := tool.CheckFields(params.Fields)
	if params.Arguments != nil {
		checked, err = tool.Check(params.Arguments)
	}
	testkit.Equal(t, err, nil)
	return checked.Arguments
}

func validate(schema, value []byte) error {
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // loads nothing
	document := testkit.Must(jsonschema.UnmarshalJSON(bytes.NewReader(schema)))
	if err := compiler.AddResource("urn:tool", document); err != nil {
		return err
	}
	compiled, err := compiler.Compile("urn:tool")
	if err != nil {
		return err
	}
	return compiled.Validate(testkit.Must(jsonschema.UnmarshalJSON(bytes.NewReader(value))))
}
