package control

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/store"
)

// dir returns the directory of a run's caller.
func (s *session) dir(params *RunParams) string {
	if params.Client != nil {
		return params.Client.Source.Dir
	}
	return s.scope.Dir()
}

// journal opens the conversation that a run adds to. It is nil for a run that is not saved.
func (s *session) journal(c *tool.Caller, params *RunParams) (*store.Journal, error) {
	resumes := params.Resume != ""
	switch {
	case params.Continue && resumes || params.NoSave && (params.Continue || resumes):
		return nil, tool.Usagef("continue, resume and no-save exclude one another")
	case params.NoSave:
		return nil, nil
	case params.Continue:
		return s.openLatest(c, params)
	case !resumes:
		source, _ := s.scope.Source()
		return s.service.State.NewConversation(s.dir(params), params.title(), source.Paths()...), nil
	}
	journal, err := s.service.State.OpenConversation(params.Resume)
	if err != nil {
		return nil, err
	}
	if err := s.checkPlace(c, journal.Header, s.dir(params)); err != nil {
		journal.Close()
		return nil, err
	}
	return journal, nil
}

// title returns the one given, the prompt, or else the last text of the first message, which follows any attachments.
func (p *RunParams) title() string {
	if p.Title != "" || p.Prompt != "" || len(p.Messages) == 0 {
		return cmp.Or(p.Title, p.Prompt)
	}
	title := ""
	for _, block := range translate.Content(rawjson.Get(p.Messages[0], "content")) {
		title = cmp.Or(rawjson.Text(block, "text"), rawjson.Text(block, "title"), title)
	}
	return title
}

// openLatest opens the directory's latest conversation. A new prompt passes
// over those that were never answered, while a run without one tries again.
func (s *session) openLatest(c *tool.Caller, params *RunParams) (*store.Journal, error) {
	state := s.service.State
	latest, err := state.Latest(s.dir(params))
	if err != nil {
		return nil, err
	}
	id := latest
	if strings.TrimSpace(params.Prompt) != "" || len(params.Messages) > 0 {
		id = cmp.Or(state.LatestAnswered(s.dir(params)), latest)
	}
	if id != latest {
		c.Notify(fmt.Sprintf("continuing %s, since the later %s was never answered", id, latest))
	}
	return state.OpenConversation(id)
}

// checkPlace refuses to go on in dir with a conversation whose calls would reach other things than where it began.
func (s *session) checkPlace(c *tool.Caller, began store.Header, dir string) error {
	if began.Dir == dir || began.Dir == "" {
		return nil
	}
	if _, err := os.Stat(began.Dir); errors.Is(err, fs.ErrNotExist) {
		s.notifyOnce(c, fmt.Sprintf("this conversation began in %s, which is gone; it goes on with the tools of %s",
			began.Dir, dir))
		return nil
	}
	here, followsDir := s.scope.Source()
	if !followsDir && slices.Equal(here.Paths(), configOf(began)) {
		return nil
	}
	return tool.Usagef("conversation %s began in %s, and its tools may reach other things here; "+
		"resume it from that directory, or start a new one", began.ID, began.Dir)
}

// configOf returns the config files that a conversation began with.
// If it does not say, they are taken to be those that its directory has now.
func configOf(began store.Header) []string {
	if began.Config != nil {
		return began.Config
	}
	return config.Find("", began.Dir, nil, nil).Paths()
}
