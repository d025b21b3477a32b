package messages

import (
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestUsageIsSummedWithItsFractions(t *testing.T) {
	first := `{"input_tokens":1000000,"cost":0.25,"cache":{"read":1},"tier":"a","steps":[1],"huge":1e999}`
	second := `{"input_tokens":2000000,"cost":0.5,"cache":{"read":2},"tier":null,"steps":[2],"huge":1}`
	want := `{"input_tokens":3000000,"cost":0.75,"cache":{"read":3},"tier":"a","steps":[1,2],"huge":1}`
	testkit.Equal(t, string(sum([]byte(first), []byte(second))), want)
}
