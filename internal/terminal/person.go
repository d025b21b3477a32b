package terminal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// A Person is whoever sits at the controlling terminal, whatever stdin is.
type Person struct {
	tty    *os.File
	screen *Screen
}

// Find returns the person at the terminal, or nil if there is none or this is a background job.
func Find(screen *Screen) *Person {
	fd, err := unix.Open("/dev/tty", unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	if group, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP); err != nil || group != unix.Getpgrp() {
		_ = unix.Close(fd)
		return nil
	}
	return &Person{os.NewFile(uintptr(fd), "/dev/tty"), screen}
}

// hold keeps the screen still until the returned function is called.
func (p *Person) hold() func() {
	p.screen.mu.Lock()
	p.screen.endLine()
	return p.screen.mu.Unlock
}

func (p *Person) say(format string, args ...any) { _, _ = fmt.Fprintf(p.tty, format, args...) }

// ask reads a line. It polls, since a read of a terminal cannot be interrupted on every system.
func (p *Person) ask(ctx context.Context, prompt string) (string, error) {
	p.say("%s", Paint(p.tty, Bold, prompt))
	for fd := int(p.tty.Fd()); ctx.Err() == nil; {
		var ready unix.FdSet
		ready.Set(fd)
		if n, err := unix.Select(fd+1, &ready, nil, nil, &unix.Timeval{Usec: 50_000}); errors.Is(err, unix.EINTR) || n == 0 {
			continue
		}
		line := make([]byte, 4096)
		n, err := p.tty.Read(line)
		if errors.Is(err, io.EOF) {
			p.say("\n")
		}
		return strings.TrimSpace(string(line[:n])), err
	}
	p.say("\n")
	return "", ctx.Err()
}

// Confirm asks a question whose default is no.
func (p *Person) Confirm(ctx context.Context, question string) bool {
	answer, _ := p.ask(ctx, question+" [y/N] ")
	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes")
}

var choices = []struct {
	choice tool.Choice
	label  string
	words  []string
}{
	{tool.Once, "[y] once", []string{"y", "yes", "o", "once"}},
	{tool.ThisConversation, "[c] for this conversation", []string{"c", "conversation"}},
	{tool.Always, "[a] always", []string{"a", "always"}},
	{tool.No, "[n] no, with an optional reason", []string{"n", "no", ""}},
}

// Approve shows a call whole and asks whether it may run.
func (p *Person) Approve(ctx context.Context, approval tool.Approval) (tool.Answer, error) {
	defer p.hold()()
	p.say("%s server %s, tool %s\n", Paint(p.tty, Yellow, "Approve "+safetext.Exact(approval.Tool)+"?"), safetext.Exact(approval.Server), safetext.Exact(approval.Name))
	for line := range strings.Lines(string(rawjson.Indent(approval.Arguments))) {
		p.say("  │ %s\n", safetext.Exact(strings.TrimSuffix(line, "\n")))
	}
	var labels []string
	for _, c := range choices {
		if slices.Contains(approval.Choices, c.choice) {
			labels = append(labels, c.label)
		}
	}
	for {
		line, err := p.ask(ctx, strings.Join(labels, "  ")+": ")
		if err != nil {
			return tool.Answer{Choice: tool.No}, nil // no answer is a no
		}
		word, reason, _ := strings.Cut(line, " ")
		for _, c := range choices {
			// "a file would be better" is not an "always".
			if slices.Contains(approval.Choices, c.choice) && slices.Contains(c.words, strings.ToLower(strings.TrimRight(word, ",:."))) && (reason == "" || c.choice == tool.No) {
				return tool.Answer{Choice: c.choice, Reason: strings.TrimSpace(reason)}, nil
			}
		}
	}
}
