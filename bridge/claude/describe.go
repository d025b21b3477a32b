package claude

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A Description is what an API has said of a model.
type Description struct {
	// Info is the answer to GET /v1/models/{id}. It is absent if there was none.
	Info    json.RawMessage `json:"info,omitzero"`
	Expires time.Time       `json:"expires"`
}

// A DescriptionStore keeps descriptions between processes.
type DescriptionStore interface {
	Load(key string) (Description, error)
	Save(key string, description Description) error
}

// A Catalog remembers what APIs have said of their models. It is safe for concurrent use.
type Catalog struct {
	Store DescriptionStore // may be nil
	known sync.Map         // of Description, by key
}

// Describe returns what api says of a model, or nil. It asks once a day at most, also where it gets no answer.
func (c *Catalog) Describe(ctx context.Context, api *Client, model string) json.RawMessage {
	base, err := api.credentials.URL()
	if err != nil || !api.listsModels() {
		return nil
	}
	key := base.String() + " " + model
	if known, ok := c.known.Load(key); ok && time.Now().Before(known.(Description).Expires) {
		return known.(Description).Info
	}
	var description Description
	if c.Store != nil {
		description, _ = c.Store.Load(key) // what cannot be read is asked for again
	}
	if time.Now().After(description.Expires) {
		description = api.describe(ctx, model)
		if ctx.Err() != nil {
			return nil
		}
		if c.Store != nil {
			_ = c.Store.Save(key, description) // this process remembers it all the same
		}
	}
	c.known.Store(key, description)
	return description.Info
}

// Model is [LookUp] for this API. It lays info, which [Catalog.Describe] returns, over the table and under own.
func (c *Client) Model(name string, own map[string]Model, info json.RawMessage) Model {
	behind := name
	switch id := rawjson.Text(info, "id"); {
	case isClaude(id) && !Known(name): // the name is an alias
		behind = id
	case c.credentials.Provider != nil && !isClaude(name): // a deployment's own name
		behind = "claude-" + name
	}
	return described(behind, own[name], info, c.credentials.Provider != nil)
}

// MayServeOthers is true of a server that is neither Anthropic's nor a cloud's.
func (c *Client) MayServeOthers() bool {
	return c.credentials.Provider == nil && !c.credentials.sameURL(Credentials{})
}

// listsModels is false where the SDK's options may lead to a cloud, as those have no /v1/models.
func (c *Client) listsModels() bool { return len(c.options) == 0 }

func (c *Client) describe(ctx context.Context, model string) Description {
	const patience, keptFor = 1500 * time.Millisecond, 24 * time.Hour
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var info []byte
	options := append(c.headerOptions(nil), option.WithResponseBodyInto(&info))
	service := anthropic.NewModelService(c.sdk.Options...)
	_, err := service.Get(ctx, model, anthropic.ModelGetParams{}, options...)
	description := Description{Expires: time.Now().Add(keptFor)}
	if err == nil && rawjson.Check(info) == nil && rawjson.Text(info, "id") != "" {
		description.Info = rawjson.Clean(info)
	}
	return description
}

// learn lays what an API says of a model over what the table does.
func (m *Model) learn(info json.RawMessage) {
	m.Context = cmp.Or(max(rawjson.Int(info, "max_input_tokens"), 0), m.Context)
	m.MaxOutput = cmp.Or(max(rawjson.Int(info, "max_tokens"), 0), m.MaxOutput)
	capabilities := rawjson.Get(info, "capabilities")
	mentions := func(key string) bool { return rawjson.Get(capabilities, key, "supported") != nil }
	supports := func(keys ...string) bool { return rawjson.Bool(rawjson.Get(capabilities, keys...), "supported") }

	m.Images = m.Images || m.NotClaude && supports("image_input")
	m.PDFs = m.PDFs || m.NotClaude && supports("pdf_input")
	if mentions("structured_outputs") {
		m.NoFormat = !supports("structured_outputs")
	}
	if mentions("effort") {
		lacking := func(level string) bool { return !supports("effort", level) }
		m.Efforts = cmp.Or(strings.Join(slices.DeleteFunc(strings.Fields(AllEfforts), lacking), " "), noEffort)
	}
	switch {
	case supports("thinking", "types", "adaptive"):
		m.Thinking = AdaptiveThinking
	case supports("thinking", "types", "enabled"):
		m.Thinking = BudgetThinking
	case mentions("thinking") && !supports("thinking"):
		m.Thinking = NoThinking
	}
}
