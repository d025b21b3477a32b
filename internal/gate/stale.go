package gate

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
)

// checkStillAsAsked refuses a call whose server or hooks are no longer those that it was asked about.
// A question may be open for hours, and its call holds the copy of the server that it began with.
func (k *call) checkStillAsAsked() error {
	st, c, asked := k.gate.state.Load(), k.session.Caller, k.subject.owner
	if st == k.rules || st.closed {
		return nil
	}
	sameHook := func(a, b HookEntry) bool { return reflect.DeepEqual(a.For(c), b.For(c)) }
	if !slices.EqualFunc(st.Hooks, k.rules.Hooks, sameHook) {
		return errors.New("the hooks were changed while it waited; make the call again")
	}
	if asked.Name == Reserved {
		return nil
	}
	now, release := k.gate.lease(c, asked.Name)
	if now == nil {
		return fmt.Errorf("server %q was disabled or removed while the call waited", asked.Name)
	}
	defer release()
	sameTools := slices.Equal(now.Include, asked.Include) && slices.Equal(now.Exclude, asked.Exclude)
	if now.Identity != asked.Identity || now.Confinement != asked.Confinement || !sameTools {
		return fmt.Errorf("the entry of server %q was changed while the call waited; make the call again", asked.Name)
	}
	return nil
}

// confirmApproved is [call.confirm] after a yes. Unless a rule denies the call, a refusal leaves it without approval.
func (k *call) confirmApproved() error {
	k.record.Decision = tool.Approved
	err := k.confirm()
	if err != nil && k.gate.opts.Suspended() == nil {
		return err
	}
	if err == nil {
		err = k.checkStillAsAsked()
	}
	if err != nil {
		k.record.Decision = tool.Unapproved
	}
	return err
}
