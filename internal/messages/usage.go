package messages

import (
	"encoding/json"
	"math"
	"strconv"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// sum adds the numbers of two usage objects, and joins their lists.
func sum(a, b json.RawMessage) json.RawMessage {
	switch {
	case rawjson.Absent(b) && a != nil:
		return a
	case rawjson.Kind(a) != rawjson.Kind(b):
		return b
	case rawjson.Kind(a) == '0':
		return addNumbers(a, b)
	case rawjson.Kind(a) == '[':
		return rawjson.Array(append(rawjson.List(a), rawjson.List(b)...)...)
	case rawjson.Kind(a) == '{':
		total := rawjson.Parse(a)
		for key, value := range rawjson.Members(b) {
			total.Set(key, sum(total.Get(key), value))
		}
		return total.JSON()
	}
	return b
}

// addNumbers keeps fractions, such as the cost that a gateway adds to the usage.
func addNumbers(a, b json.RawMessage) json.RawMessage {
	x, _ := strconv.ParseFloat(string(a), 64) // valid JSON fails only by its size, and is then infinite
	y, _ := strconv.ParseFloat(string(b), 64)
	total := x + y
	if math.IsInf(total, 0) || math.IsNaN(total) {
		return b
	}
	return strconv.AppendFloat(nil, total, 'f', -1, 64)
}
