package agent

import (
	"github.com/mcpbridge/mcpbridge/bridge/agent"
)

// These names are documented in bridge/agent, where programs find them.

type (
	Conversation    = agent.Conversation
	Deferral        = agent.Deferral
	Denial          = agent.Denial
	Edit            = agent.Edit
	Failure         = agent.Failure
	Limits          = agent.Limits
	Offer           = agent.Offer
	ProfileSettings = agent.ProfileSettings
	Request         = agent.Request
	Result          = agent.Result
	Setup           = agent.Setup
	Toolset         = agent.Toolset
)

const (
	DefaultMaxTokens = agent.DefaultMaxTokens
	DeferNever       = agent.DeferNever
	DeferAlways      = agent.DeferAlways
	DeferIfMany      = agent.DeferIfMany
	EntrySetup       = agent.EntrySetup
	EntryTools       = agent.EntryTools
	EntryMessage     = agent.EntryMessage
	EntryResult      = agent.EntryResult
	EntryTokens      = agent.EntryTokens
	EntrySummary     = agent.EntrySummary
	EntryGrant       = agent.EntryGrant
	EntryEdit        = agent.EntryEdit
	EntryDeclined    = agent.EntryDeclined
	StopMaxTurns     = agent.StopMaxTurns
	StopMaxCost      = agent.StopMaxCost
	StopDailyCost    = agent.StopDailyCost
	StopTimeout      = agent.StopTimeout
	StopRepeated     = agent.StopRepeated
	StopCancelled    = agent.StopCancelled
	StopDeclined     = agent.StopDeclined
	StopCompacted    = agent.StopCompacted
	StopSchema       = agent.StopSchema
	StopError        = agent.StopError
)
