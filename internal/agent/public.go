package agent

import (
	"github.com/mcpbridge/mcpbridge/bridge/agent"
)

type (
	// Conversation is [agent.Conversation].
	Conversation = agent.Conversation
	// Deferral is [agent.Deferral].
	Deferral = agent.Deferral
	// Denial is [agent.Denial].
	Denial = agent.Denial
	// Edit is [agent.Edit].
	Edit = agent.Edit
	// Failure is [agent.Failure].
	Failure = agent.Failure
	// Limits is [agent.Limits].
	Limits = agent.Limits
	// Offer is [agent.Offer].
	Offer = agent.Offer
	// ProfileSettings is [agent.ProfileSettings].
	ProfileSettings = agent.ProfileSettings
	// Request is [agent.Request].
	Request = agent.Request
	// Result is [agent.Result].
	Result = agent.Result
	// Setup is [agent.Setup].
	Setup = agent.Setup
	// Toolset is [agent.Toolset].
	Toolset = agent.Toolset
)

// These constants are documented in bridge/agent, where programs find them.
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
