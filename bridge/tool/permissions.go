package tool

// Permissions are rules, each TOOL or TOOL(CONDITION, …) with a glob for TOOL. Deny beats Ask, and Ask beats Allow.
type Permissions struct {
	Allow []string `json:"allow,omitzero"`
	Ask   []string `json:"ask,omitzero"`
	Deny  []string `json:"deny,omitzero"`
}

// An Approval asks a person whether a call may run with exactly these arguments.
type Approval struct {
	Invocation
	// Question is the id under which it can be answered from elsewhere, or "".
	Question string `json:"question,omitzero"`
	// Rule is the one that asks, if any does. Why says that or another reason in words, and may be empty.
	Rule string `json:"rule,omitzero"`
	Why  string `json:"why,omitzero"`
	// Replaces is set for a call that gives the whole content of a file that exists.
	Replaces *Replacement `json:"replaces,omitzero"`
	// Choices are the answers on offer.
	Choices []Choice `json:"choices"`
}

// A Replacement names a file by its absolute path, and the argument that has its new content.
type Replacement struct {
	File     string `json:"file"`
	Argument string `json:"argument"`
}

// A Choice is a person's answer. Any other value is a No.
type Choice string

// How long a yes lasts.
const (
	Once             Choice = "once"
	ThisConversation Choice = "conversation"
	Always           Choice = "always"
	No               Choice = "no"
)

// Stop is a No that also ends the work. No further call of that turn or script starts, and a run
// ends with the stop reason "declined". Every call has its result, so the conversation can go on.
const Stop Choice = "stop"

// An Answer replies to an Approval.
type Answer struct {
	Choice Choice `json:"choice"`
	// Reason tells the model why not.
	Reason string `json:"reason,omitzero"`
}

// A Grant is a remembered yes. It holds for one definition of a tool, one account and one profile.
// One of an earlier release has no Definition, and holds for calls with no profile to the same command or URL.
type Grant struct {
	Tool string `json:"tool"`
	// Identity is a digest of the server's command or URL, with its variables, headers and sign-in.
	Identity string `json:"identity"`
	// Definition is a digest of the tool's entry in the server's listing.
	Definition string `json:"definition,omitzero"`
	Profile    string `json:"profile,omitzero"`
}

// A GrantStore keeps remembered answers.
type GrantStore interface {
	Has(Grant) bool
	Add(Grant) error
}
