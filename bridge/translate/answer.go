package translate

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/mcpbridge/mcpbridge/internal/lists"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// An AnswerSchema checks structured answers against a schema as its user wrote it.
type AnswerSchema struct {
	// Unchecked are its patterns that Go cannot run, such as those with lookahead.
	Unchecked []string
	compiled  *jsonschema.Schema
}

// NewAnswerSchema fails for what is no JSON Schema, or refers to another file.
func NewAnswerSchema(schema json.RawMessage) (_ *AnswerSchema, err error) {
	defer catchHugeNumber(&err)
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(schema))
	if err != nil {
		return nil, err
	}
	const address = "mcpbridge:///schema"
	s := new(AnswerSchema)
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // which reads no file and no URL
	compiler.UseRegexpEngine(s.compilePattern)
	if err := compiler.AddResource(address, document); err != nil {
		return nil, err
	}
	s.compiled, err = compiler.Compile(address)
	if err != nil {
		return nil, findings(err)
	}
	return s, nil
}

func (s *AnswerSchema) compilePattern(pattern string) (jsonschema.Regexp, error) {
	if compiled, err := regexp.Compile(pattern); err == nil {
		return compiled, nil
	}
	s.Unchecked = lists.Distinct(s.Unchecked, []string{pattern})
	return regexp.MustCompile(""), nil
}

// Check says how an answer misses the schema, if it does.
func (s *AnswerSchema) Check(answer string) (err error) {
	defer catchHugeNumber(&err)
	if rawjson.Check([]byte(answer)) != nil {
		return fmt.Errorf("it is not a JSON value, but %q", safetext.Cut(answer, 200))
	}
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(answer))
	if err != nil {
		return err
	}
	if err := s.compiled.Validate(value); err != nil {
		return findings(err)
	}
	return nil
}

// findings makes one line of the validator's list, without its heading.
func findings(err error) error {
	lines := strings.Split(err.Error(), "\n")
	if len(lines) > 1 {
		lines = lines[1:]
	}
	for i, line := range lines {
		lines[i] = strings.Replace(strings.TrimLeft(line, " -"), "at '':", "at the top:", 1)
	}
	return errors.New(safetext.Line(safetext.Cut(strings.Join(lines, "; "), 1000)))
}

// catchHugeNumber stops the validator's panic at a number such as 1e9999999.
func catchHugeNumber(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("it cannot be checked, as a number in it may be too large (%v)", cause)
	}
}
