package gate

import (
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestProgressNumbersReadWell(t *testing.T) {
	for number, want := range map[string]string{"1.0": "1", "0.3333333": "0.33", "1e3": "1000", "1e300": "1e300"} {
		testkit.Equal(t, amount([]byte(number)), want)
	}
}
