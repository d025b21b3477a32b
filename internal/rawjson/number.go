package rawjson

import (
	"bytes"
	"encoding/json"
	"strconv"
)

// BigInteger returns the first integer in a value that is too large for a double to tell from its neighbours, or "".
func BigInteger(data []byte) string {
	var parts []json.RawMessage
	switch Kind(data) {
	case '{':
		for _, member := range Members(data) {
			parts = append(parts, member)
		}
	case '[':
		parts = List(data)
	case '0':
		const largestSafe = 1<<53 - 1
		n, _ := strconv.ParseInt(string(data), 10, 64) // out of range gives the nearest
		if (n > largestSafe || n < -largestSafe) && !bytes.ContainsAny(data, ".eE") {
			return string(data)
		}
	}
	for _, part := range parts {
		if integer := BigInteger(part); integer != "" {
			return integer
		}
	}
	return ""
}
