package rawjson_test

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestDepthLimit(t *testing.T) {
	nested := func(n int) []byte { return []byte(strings.Repeat("[", n) + strings.Repeat("]", n)) }
	testkit.Equal(t, rawjson.Check(nested(200)), nil)
	testkit.Equal(t, rawjson.Check(nested(201)), rawjson.ErrTooDeep)
	testkit.Equal(t, rawjson.Check(nested(1<<20)), rawjson.ErrTooDeep)
	testkit.Equal(t, rawjson.Check([]byte(`"`+strings.Repeat("[", 1000)+`"`)), nil)
}

func TestClean(t *testing.T) {
	testkit.Equal(t, string(rawjson.Clean([]byte("{ \"z\" : 9007199254740993,\n\"a\":\"\\ud800 \xff \\u20ac\", \"f\": 1.0}"))), "{\"z\":9007199254740993,\"a\":\"\uFFFD \uFFFD €\",\"f\":1.0}")
}

func rebuild(data json.RawMessage) json.RawMessage {
	switch rawjson.Kind(data) {
	case '{':
		object := rawjson.Parse(data)
		for i := range object {
			object[i].Value = rebuild(object[i].Value)
		}
		return object.JSON()
	case '[':
		items := rawjson.List(data)
		for i := range items {
			items[i] = rebuild(items[i])
		}
		return rawjson.Array(items...)
	case '"':
		return rawjson.String(rawjson.Text(data))
	}
	return data
}

// Taking a value apart and putting it together must agree with the standard library.
func FuzzAgreesWithEncodingJSON(f *testing.F) {
	f.Add([]byte(` { "a" : [ 1 , -2e3 , true , null , [ ] , { } ] , "a\"\\" : "\ud83c\udf32\\" , "a" : 0 } `))
	f.Add([]byte(`{"a":1}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		err := rawjson.Check(data)
		if len(data) < rawjson.MaxDepth && (err == nil) != json.Valid(data) {
			t.Fatalf("Check gives %v", err)
		}
		decode := func(data []byte) (value any) {
			decoder := json.NewDecoder(bytes.NewReader(data))
			decoder.UseNumber()
			testkit.Equal(t, decoder.Decode(&value), nil)
			return value
		}
		if err == nil && !reflect.DeepEqual(decode(data), decode(rebuild(data))) {
			t.Errorf("rebuilt as %s", rebuild(data))
		}
	})
}

func TestAMemberWithoutAValueIsLeftOut(t *testing.T) {
	got := rawjson.Object{{Key: "a"}, {Key: "b", Value: rawjson.Number(1)}, {Key: "c"}}.JSON()
	if string(got) != `{"b":1}` {
		t.Fatalf("got %s", got)
	}
}
