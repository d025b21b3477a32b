package agent

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/advice"
)

// A Ledger keeps what runs cost, for all of a user's processes.
type Ledger interface {
	Add(LedgerEntry) error
	// Today returns the dollars of the local day: those of all runs, and those of one profile's.
	Today(profile string) (all, own float64, err error)
}

// A LedgerEntry is a run's start, one of its answers, or its end. It holds none of the run's text.
type LedgerEntry struct {
	Time                              time.Time
	Run, Profile, Model, Conversation string
	// Outcome is empty for an answer. It is one of the Outcome constants, or the reason why a run stopped short.
	Outcome string
	Usage   claude.Usage
	// Cost is in dollars, unless this is an Unpriced answer.
	Cost     float64
	Unpriced bool
}

// The outcomes that are no stop reasons.
const (
	OutcomeUnfinished   = "unfinished" // every run's first entry, and so the last word on one that was killed
	OutcomeOK           = "ok"
	OutcomeUnapproved   = "unapproved"    // it finished without a call that no one was there to approve
	OutcomeServerFailed = "server_failed" // it finished after a server had failed its last call
	OutcomeBrokenConfig = "broken_config" // it finished without a call that was refused while the config was broken
)

// A Meter writes one run into the [Ledger], and holds it to the daily limits.
type Meter struct {
	ledger Ledger // nil if the run is not recorded
	caller *tool.Caller
	model  claude.Model
	run    LedgerEntry // what all of its entries have
	// limit is on all runs, and profileLimit on those of the caller's profile. Zero is none.
	limit, profileLimit float64
	unwritten           error
}

// StartMeter records the start of c's run. The loop does so itself; this is for a request that goes past it.
// Call [Meter.Check] before each request, and [Meter.End] at the end.
func (a *Agent) StartMeter(c *tool.Caller, model, conversation string) *Meter {
	return a.startMeter(c, model, conversation, 0)
}

func (a *Agent) startMeter(c *tool.Caller, model, conversation string, ownLimit float64) *Meter {
	settings := a.settings.Load()
	m := &Meter{
		caller:       c,
		model:        claude.LookUp(model, settings.Models),
		run:          LedgerEntry{Run: c.Run, Profile: c.Profile, Model: model, Conversation: conversation},
		limit:        lower(settings.Limits.DailyCost, ownLimit),
		profileLimit: settings.ByProfile[c.Profile].Limits.DailyCost,
	}
	if m.limited() || !a.opts.RecordOnlyLimited {
		m.ledger = a.opts.Ledger
	}
	m.add(m.run, OutcomeUnfinished)
	return m
}

func (m *Meter) limited() bool { return m.limit != 0 || m.profileLimit != 0 }

func (m *Meter) add(entry LedgerEntry, outcome string) {
	if m.ledger == nil {
		return
	}
	entry.Time = time.Now()
	entry.Outcome = outcome
	if err := m.ledger.Add(entry); err != nil && m.unwritten == nil {
		m.unwritten = err
		m.caller.Notify("this run's cost is not recorded: " + err.Error())
	}
}

// Bill records an answer, whole or not.
func (m *Meter) Bill(usage claude.Usage) {
	entry := m.run
	entry.Usage = usage
	entry.Unpriced = !m.model.Priced()
	if !entry.Unpriced {
		entry.Cost = m.model.Cost(usage)
	}
	m.add(entry, "")
}

// End records how the run ended.
func (m *Meter) End(outcome string) { m.add(m.run, outcome) }

// Check says why the daily limits allow no further request, or returns nil.
func (m *Meter) Check() error {
	if !m.limited() {
		return nil
	}
	name := advice.Pick("limits.dailyCost", "Limits.DailyCost")
	refuse := func(format string, args ...any) error {
		return &stop{reason: StopDailyCost, why: fmt.Sprintf(format, args...)}
	}
	if !m.model.Priced() {
		return refuse("%s needs a price, and none is known for %q; add one %s",
			name, m.run.Model, advice.Pick(`under "models" in the config`, "to Config.Models"))
	}
	if m.ledger == nil {
		return refuse("%s needs a ledger; set Options.Ledger", name)
	}
	const reached = "have cost about $%.4f today, which reaches %s of $%g; raise that, or wait until midnight"
	all, own, err := m.ledger.Today(m.run.Profile)
	switch err := cmp.Or(m.unwritten, err); {
	case err != nil:
		return refuse("%s allows no request while today's cost cannot be counted: %v", name, err)
	case m.limit != 0 && all >= m.limit:
		return refuse("runs "+reached, all, name, m.limit)
	case m.profileLimit != 0 && own >= m.profileLimit:
		return refuse("the runs of profile %q "+reached, m.run.Profile, own, "its "+name, m.profileLimit)
	}
	return nil
}

func (l *loop) bill(usage claude.Usage) {
	l.result.Usage.Add(usage)
	if l.result.Cost != nil {
		*l.result.Cost += l.model.Cost(usage)
	}
	l.meter.Bill(usage)
	if billed := l.agent.opts.Billed; billed != nil {
		billed(usage)
	}
}

func (l *loop) endMeter() { l.meter.End(l.outcome()) }

func (l *loop) outcome() string {
	switch r := &l.result; {
	case r.StopReason == "end_turn" && l.suspended != nil:
		return OutcomeBrokenConfig
	case r.StopReason == "end_turn" && r.Reason != "":
		return OutcomeServerFailed
	case r.StopReason == "" || r.Reason != "":
		return cmp.Or(r.StopReason, StopError)
	case slices.ContainsFunc(r.Denied, func(d Denial) bool { return d.Decision == tool.Unapproved }):
		return OutcomeUnapproved
	case slices.ContainsFunc(r.Denied, func(d Denial) bool { return d.Decision == tool.Declined }):
		return StopDeclined
	}
	return OutcomeOK
}
