package control

import (
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/environ"
	"github.com/mcpbridge/mcpbridge/internal/work"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// These are the params and results of the methods that look after scopes and the daemon.

// An Opening says which scope a command needs.
type Opening struct {
	Source config.Source `json:"source"`
	// FollowsDir is true if the config depends on the source's directory.
	FollowsDir bool `json:"follows_dir,omitzero"`
	// Environment is set for a service or a private daemon, which lends it to clients that bring none.
	Environment *environ.Environment `json:"environment,omitzero"`
	// Entrances are the further sockets of a scope that is handed over, with the values that each was given.
	Entrances map[string]*environ.Environment `json:"entrances,omitzero"`
}

// ShutdownParams are those of shutdown. Unknown ones are ignored, so that any build can stop any other.
type ShutdownParams struct {
	// All ends the daemon, with every scope.
	All bool `json:"all,omitzero"`
	// OnlyFrom spares the scope of a service that was started in another directory than this.
	OnlyFrom string `json:"only_from,omitzero"`
	// Project, if given, is the one that asks. If another has work or a copy of its own in the scope, only its own end.
	Project *string `json:"project,omitzero"`
}

// ShutDown is the result of shutdown.
type ShutDown struct {
	Spared bool `json:"spared,omitzero"`
	// UsedBy has the folders of the other projects for which the scope was spared. That of no project is "".
	UsedBy []string `json:"used_by,omitzero"`
}

// AnswerParams are those of approvals/answer.
type AnswerParams struct {
	ID      string `json:"id"`
	Approve bool   `json:"approve"`
	// Reason tells the model why not.
	Reason string `json:"reason,omitzero"`
}

// HandedOver is the result of handover: the scopes that were open.
type HandedOver struct {
	Scopes []Opening `json:"scopes"`
}

// Token is the result of token.
type Token struct {
	// Token is "" if the daemon has no endpoint.
	Token string `json:"token"`
	// Profile is the one that was asked for.
	Profile string `json:"profile,omitzero"`
}

// StatusParams are those of status.
type StatusParams struct {
	Common
	// All asks for an [Overview].
	All bool `json:"all,omitzero"`
}

// An Overview is the whole daemon. Memory is in bytes.
type Overview struct {
	PID       int         `json:"pid"`
	Memory    int64       `json:"memory"`
	Scopes    []Status    `json:"scopes"`
	Processes []Process   `json:"processes"`
	Work      []work.Item `json:"work"`
}

// A Process is a running server, with the memory of its whole process group.
type Process struct {
	mcpclient.Process
	Memory int64 `json:"memory"`
}

// Status is the result of status and reload: one scope.
type Status struct {
	PID     int                `json:"pid"`
	Socket  string             `json:"socket"`
	Version string             `json:"version"`
	Config  []string           `json:"config"`
	Dir     string             `json:"dir,omitzero"` // if the scope follows one
	Listen  string             `json:"listen,omitzero"`
	Log     string             `json:"log"`
	Notices []string           `json:"notices"`
	Servers []mcpclient.Status `json:"servers"`
	// Work is that of the whole daemon, since other projects' may hold a queue, or else that of the profile.
	Work []work.Item `json:"work,omitzero"`
}
