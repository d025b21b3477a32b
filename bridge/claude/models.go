package claude

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// A Model is what the bridge needs to know of a model. Prices are dollars per million tokens.
type Model struct {
	Input     float64 `json:"input,omitzero"`
	Output    float64 `json:"output,omitzero"`
	CacheRead float64 `json:"cacheRead,omitzero"` // default: a tenth of Input
	Context   int     `json:"context,omitzero"`   // tokens; default 200,000
	// SameAs names the Claude model behind a name of a gateway's or a deployment's own.
	SameAs string `json:"sameAs,omitzero"`
	// Images and PDFs are true of a model that takes them although it is not Claude.
	Images bool `json:"images,omitzero"`
	PDFs   bool `json:"pdfs,omitzero"`
	// NotClaude is true of a model that is sent only text and tools that are loaded.
	NotClaude bool `json:"-"`
	// MaxOutput is the most that max_tokens may be, or 0 if that is not known.
	MaxOutput int `json:"-"`
	// NoCompaction is true of a model that is known to lack compaction on demand.
	NoCompaction bool `json:"-"`
	// NoFormat is true of a model that cannot be held to a schema.
	NoFormat bool `json:"-"`
	// Efforts are the levels that it takes, with spaces between, or "" if that is not known.
	Efforts  string   `json:"-"`
	Thinking Thinking `json:"-"`
	// Remarks is true of a model whose remarks between calls come as thinking, and are empty unless asked for.
	Remarks bool `json:"-"`
	// dearAbove is the prompt size past which every token costs five times as much.
	dearAbove int
}

// Thinking is the way in which a model is asked to think.
type Thinking int

// The ways to think.
const (
	AdaptiveThinking Thinking = iota
	BudgetThinking
	NoThinking
)

// AllEfforts are the levels of effort, from the least.
const AllEfforts = "low medium high xhigh max"

const noEffort = "none"

// DefaultModel is the model of a run that names none.
const DefaultModel = "claude-sonnet-5-6"

const million = 1_000_000

var models = map[string]Model{
	"claude-fable-5-2":  {Input: 8, Output: 40, CacheRead: 0.20, Context: million, MaxOutput: 128_000},
	"claude-fable-5-1":  {Input: 10, Output: 50, CacheRead: 0.25, Context: million, MaxOutput: 128_000},
	"claude-fable-5":    {Input: 10, Output: 50, Context: million, MaxOutput: 128_000},
	"claude-mythos-5-2": {Input: 8, Output: 40, CacheRead: 0.20, Context: million, MaxOutput: 128_000},
	"claude-mythos-5-1": {Input: 10, Output: 50, CacheRead: 0.25, Context: million, MaxOutput: 128_000},
	"claude-mythos-5":   {Input: 10, Output: 50, Context: million, MaxOutput: 128_000},
	"claude-opus-5-6":   {Input: 4, Output: 20, CacheRead: 0.20, Context: million, MaxOutput: 128_000},
	"claude-opus-5-5":   {Input: 4, Output: 20, CacheRead: 0.20, Context: million, MaxOutput: 128_000},
	"claude-opus-5":     {Input: 5, Output: 25, Context: million, MaxOutput: 128_000},
	"claude-opus-4-8":   {Input: 5, Output: 25, Context: million, MaxOutput: 128_000},
	"claude-opus-4-7":   {Input: 5, Output: 25, Context: million, MaxOutput: 128_000},
	"claude-opus-4-6":   {Input: 5, Output: 25, Context: million, MaxOutput: 128_000},
	"claude-opus-4-5":   {Input: 5, Output: 25, MaxOutput: 64_000, NoCompaction: true},
	"claude-sonnet-5-6": {Input: 2, Output: 10, CacheRead: 0.10, Context: million, MaxOutput: 128_000},
	"claude-sonnet-5-5": {Input: 2, Output: 10, CacheRead: 0.10, Context: million, MaxOutput: 128_000},
	"claude-sonnet-5":   {Input: 2, Output: 10, Context: million, MaxOutput: 128_000},
	"claude-sonnet-4-6": {Input: 3, Output: 15, Context: million, MaxOutput: 128_000},
	"claude-haiku-5-5":  {Input: 0.10, Output: 0.50, Context: million, MaxOutput: 128_000, dearAbove: 100_000},
	"claude-haiku-4-5":  {Input: 1, Output: 5, MaxOutput: 64_000, NoCompaction: true},
}

// inTable returns what is known of a Claude model without asking. Efforts is "" for one that is missing.
func inTable(name string) Model {
	name = plainName(name)
	if model, old := older[strings.TrimSuffix(name, "-0")]; old {
		model.Efforts, model.NoCompaction = noEffort, true
		return model
	}
	model, known := models[name]
	if known {
		model.Efforts = cmp.Or(fewerEfforts[name], AllEfforts)
	}
	if name == "claude-opus-4-5" || name == "claude-haiku-4-5" {
		model.Thinking = BudgetThinking
	}
	model.Remarks = slices.Contains(remarking, strings.TrimPrefix(name, "claude-"))
	return model
}

// older are the models that a cloud or a gateway may still serve, and may not describe.
var older = map[string]Model{
	"claude-sonnet-4-5": {MaxOutput: 64_000, Thinking: BudgetThinking},
	"claude-opus-4-1":   {MaxOutput: 32_000, Thinking: BudgetThinking},
	"claude-opus-4":     {MaxOutput: 32_000, Thinking: BudgetThinking, NoFormat: true},
	"claude-sonnet-4":   {MaxOutput: 64_000, Thinking: BudgetThinking, NoFormat: true},
	"claude-3-7-sonnet": {MaxOutput: 64_000, Thinking: BudgetThinking, NoFormat: true},
	"claude-3-5-sonnet": {MaxOutput: 8192, Thinking: NoThinking, NoFormat: true},
	"claude-3-5-haiku":  {MaxOutput: 8192, Thinking: NoThinking, NoFormat: true},
	"claude-3-opus":     {MaxOutput: 4096, Thinking: NoThinking, NoFormat: true},
	"claude-3-haiku":    {MaxOutput: 4096, Thinking: NoThinking, NoFormat: true},
}

var fewerEfforts = map[string]string{
	"claude-opus-4-6":   "low medium high max",
	"claude-sonnet-4-6": "low medium high max",
	"claude-opus-4-5":   "low medium high",
	"claude-haiku-4-5":  noEffort,
}

var remarking = strings.Fields("fable-5 fable-5-1 fable-5-2 mythos-5-1 mythos-5-2 opus-5-5 opus-5-6 sonnet-5-5 sonnet-5-6")

// Known reports whether the table has a model.
func Known(name string) bool { return isClaude(name) && models[plainName(name)].Priced() }

var newest = map[string]string{
	"fable":  "claude-fable-5-2",
	"opus":   "claude-opus-5-6",
	"sonnet": "claude-sonnet-5-6",
	"haiku":  "claude-haiku-5-5",
}

// Newest returns the newest model of a family such as "opus", and any other name as it is.
func Newest(name string) string { return cmp.Or(newest[name], name) }

// Names returns the families that [Newest] takes, and then the known models.
func Names() []string {
	return slices.Concat(slices.Sorted(maps.Keys(newest)), slices.Sorted(maps.Keys(models)))
}

// LookUp finds a model in own, or else among the known ones. A known one may have
// a date and a provider's additions, as in us.anthropic.claude-haiku-4-5-20251001-v1:0.
func LookUp(name string, own map[string]Model) Model { return described(name, own[name], nil, false) }

func described(name string, mine Model, info json.RawMessage, atCloud bool) Model {
	name = cmp.Or(Newest(mine.SameAs), name)
	model := Model{NotClaude: true, NoCompaction: true, NoFormat: true, Thinking: BudgetThinking}
	if atCloud || isClaude(name) {
		model = inTable(name)
	}
	model.Images, model.PDFs = mine.Images, mine.PDFs
	model.learn(info)
	if mine.Priced() { // which does not change what the model can do
		model.Input, model.Output, model.CacheRead, model.dearAbove = mine.Input, 0, 0, 0
	}
	model.Output = cmp.Or(mine.Output, model.Output)
	model.SameAs = mine.SameAs
	model.Context = cmp.Or(mine.Context, model.Context, 200_000)
	model.MaxOutput = cmp.Or(mine.MaxOutput, model.MaxOutput)
	model.NoCompaction = model.NoCompaction || mine.NoCompaction
	model.CacheRead = cmp.Or(mine.CacheRead, model.CacheRead, model.Input/10)
	return model
}

// isClaude goes by the name. A Bedrock ARN may hide its model, but Bedrock has this API only for Claude.
func isClaude(name string) bool {
	return claudeID.MatchString(name) || strings.HasPrefix(name, "arn:")
}

// claudeID matches a whole id, since other models have Claude in their names too.
var claudeID = regexp.MustCompile(`(?i)^(.*[/.:]|(anthropic|databricks)-+)?` + // a path, a region or a vendor
	`claude-(opus|sonnet|haiku|fable|mythos|([a-z]+-)?\d+)` + // a family, or a version with any family
	`([-.@](v?\d+|opus|sonnet|haiku|latest|preview|default|thinking))*` +
	`(:(\d+(:\d+k)?|beta|thinking|online|nitro|floor))?(\[1m])?$`)

var dateAndRevision = regexp.MustCompile(`([-@]20\d{6}|-v\d+(:\d+)?|@default|-latest)*$`)

// plainName returns a model's id as Anthropic's API has it, without a date. Gateways write 5.6 for 5-6.
func plainName(name string) string {
	start := strings.LastIndex(name, "claude-")
	if start < 0 {
		return name
	}
	return strings.ReplaceAll(dateAndRevision.ReplaceAllString(name[start:], ""), ".", "-")
}

// MostPages is how many pages of PDF, and how many images, one request may hold.
func (m Model) MostPages() int {
	if m.Context >= million {
		return 600
	}
	return 100
}

// Priced reports whether the model's price is known.
func (m Model) Priced() bool { return m.Input > 0 }

// Cost estimates one request's cost in dollars.
func (m Model) Cost(u Usage) float64 {
	const (
		shortWriteFactor = 1.25
		hourWriteFactor  = 2
		dollarsPerSearch = 0.01
	)
	hourWrites := min(u.CacheWriteHour, u.CacheWrite)
	writes := shortWriteFactor*float64(u.CacheWrite-hourWrites) + hourWriteFactor*float64(hourWrites)
	cost := m.Input * (float64(u.Input) + writes)
	cost += m.CacheRead * float64(u.CacheRead)
	cost += m.Output * float64(u.Output)
	if m.dearAbove > 0 && u.Prompt() > m.dearAbove {
		cost *= 5
	}
	return cost/million + dollarsPerSearch*float64(u.WebSearches)
}
