package terminal

import (
	"encoding/json"
	"fmt"
	"net/mail"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// formBounds limit a number, a text's length or a list's. Either end may be missing.
type formBounds struct {
	least, most json.RawMessage
	unit        string
}

func (f formField) bounds() formBounds {
	switch f.kind {
	case "string":
		return formBounds{least: f.schema.Get("minLength"), most: f.schema.Get("maxLength"), unit: " character"}
	case "array":
		return formBounds{least: f.schema.Get("minItems"), most: f.schema.Get("maxItems"), unit: " item"}
	}
	return formBounds{least: f.schema.Get("minimum"), most: f.schema.Get("maximum")}
}

func (b formBounds) String() string {
	var text string
	switch {
	case !rawjson.Absent(b.least) && !rawjson.Absent(b.most):
		text = fmt.Sprintf("%s to %s", b.least, b.most)
	case !rawjson.Absent(b.least):
		text = fmt.Sprintf("at least %s", b.least)
	case !rawjson.Absent(b.most):
		text = fmt.Sprintf("at most %s", b.most)
	default:
		return ""
	}
	if b.unit == "" || strings.HasSuffix(text, " 1") {
		return text + b.unit
	}
	return text + b.unit + "s"
}

func (b formBounds) check(amount float64) error {
	least, noLeast := strconv.ParseFloat(string(b.least), 64)
	most, noMost := strconv.ParseFloat(string(b.most), 64)
	outside := noLeast == nil && amount < least || noMost == nil && amount > most
	switch {
	case !outside:
		return nil
	case b.unit == "":
		return fmt.Errorf("it must be %s", b)
	}
	return fmt.Errorf("it must have %s, and has %.0f", b, amount)
}

// formFormats are the formats that MCP allows in a form.
var formFormats = map[string]struct {
	name, example string
	fits          func(string) bool
}{
	"email":     {"an email address", "kim@example.com", isEmail},
	"uri":       {"a URL", "https://example.com", isURI},
	"date":      {"a date as YYYY-MM-DD", "2030-12-31", isDate},
	"date-time": {"a date and time with its zone", "2030-12-31T09:30:00Z", isDateTime},
}

func isEmail(text string) bool {
	address, err := mail.ParseAddress(text)
	return err == nil && address.Address == text
}

func isURI(text string) bool {
	address, err := url.Parse(text)
	return err == nil && address.IsAbs() && !strings.Contains(text, " ")
}

func isDate(text string) bool {
	_, err := time.Parse(time.DateOnly, text)
	return err == nil
}

func isDateTime(text string) bool {
	_, err := time.Parse(time.RFC3339, text)
	return err == nil
}

// checkFormat holds text to a schema's format and pattern. One that is not understood is left to the server.
func checkFormat(schema rawjson.Object, text string) error {
	if format, known := formFormats[schema.Text("format")]; known && !format.fits(text) {
		return fmt.Errorf("it must be %s, such as %s", format.name, format.example)
	}
	if pattern, err := regexp.Compile(schema.Text("pattern")); err == nil && !pattern.MatchString(text) {
		return fmt.Errorf("it must match the pattern %s", pattern)
	}
	return nil
}
