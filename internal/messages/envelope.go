package messages

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// Frameworks drop or misread mcp_* blocks, but give redacted_thinking back as it came. So for a caller
// that named no toolset, each turn that calls the bridge's tools is put in such a block: an envelope.
// Its data is the prefix, the version, and the turn's JSON, in gzip and then in base64url.
// It is neither secret nor signed, since a caller may write any history that it likes.
const (
	envelopePrefix  = "mcpbridge_turn_"
	envelopeVersion = "v1_"
)

// A sealedTurn is an assistant turn as it went upstream, and the results of the bridge's calls in it.
type sealedTurn struct {
	blocks  []json.RawMessage
	results []json.RawMessage
}

var (
	errDamaged = errors.New("the bridge's redacted_thinking block is damaged; send it back unchanged, or leave it out")
	errVersion = errors.New("the bridge's redacted_thinking block is of a version that this bridge does not know; " +
		"upgrade mcpbridge, or leave the block out")
	errTooLarge = errors.New("the bridge's redacted_thinking blocks unfold to more than the API's limit of 32 MB; " +
		"send less history")
)

func (t sealedTurn) envelope() json.RawMessage {
	content := rawjson.Object{
		{Key: "blocks", Value: rawjson.Array(t.blocks...)},
		{Key: "results", Value: rawjson.Array(t.results...)},
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = packer.Write(content.JSON()) // a buffer takes every write
	_ = packer.Close()
	data := envelopePrefix + envelopeVersion + base64.RawURLEncoding.EncodeToString(packed.Bytes())
	return rawjson.Object{
		{Key: "type", Value: rawjson.String("redacted_thinking")},
		{Key: "data", Value: rawjson.String(data)},
	}.JSON()
}

func isEnvelope(block json.RawMessage) bool {
	return rawjson.Text(block, "type") == "redacted_thinking" &&
		strings.HasPrefix(rawjson.Text(block, "data"), envelopePrefix)
}

func holdsEnvelope(message json.RawMessage) bool {
	return slices.ContainsFunc(rawjson.List(rawjson.Get(message, "content")), isEnvelope)
}

// An opener opens the envelopes of one request.
type opener struct {
	room   int // the bytes that they may still unfold to
	reader gzip.Reader
}

func (o *opener) open(envelope json.RawMessage) (sealedTurn, error) {
	data, known := strings.CutPrefix(rawjson.Text(envelope, "data"), envelopePrefix+envelopeVersion)
	if !known {
		return sealedTurn{}, errVersion
	}
	content, err := o.unpack(data)
	if err != nil {
		return sealedTurn{}, err
	}
	if rawjson.Check(content) != nil {
		return sealedTurn{}, errDamaged
	}
	fields := rawjson.Parse(rawjson.Clean(content))
	turn := sealedTurn{blocks: rawjson.List(fields.Get("blocks")), results: rawjson.List(fields.Get("results"))}
	if !turn.valid() {
		return sealedTurn{}, errDamaged
	}
	return turn, nil
}

func (o *opener) unpack(data string) ([]byte, error) {
	if o.reader.Reset(base64.NewDecoder(base64.RawURLEncoding, strings.NewReader(data))) != nil {
		return nil, errDamaged
	}
	content, err := io.ReadAll(io.LimitReader(&o.reader, int64(o.room)+1))
	if err != nil {
		return nil, errDamaged
	}
	if len(content) > o.room {
		return nil, errTooLarge
	}
	o.room -= len(content)
	return content, nil
}

func (t sealedTurn) valid() bool {
	badBlock := func(block json.RawMessage) bool { return rawjson.Text(block, "type") == "" || isEnvelope(block) }
	badResult := func(block json.RawMessage) bool { return rawjson.Text(block, "type") != "tool_result" }
	return len(t.blocks) > 0 && !slices.ContainsFunc(t.blocks, badBlock) &&
		len(t.results) > 0 && !slices.ContainsFunc(t.results, badResult)
}
