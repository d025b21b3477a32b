package terminal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/mcpbridge/mcpbridge/internal/preview"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// A Person is whoever sits at the controlling terminal, whatever stdin is.
type Person struct {
	tty    *os.File
	screen *Screen
	// unsaid is the question so far. It is shown at once, when the keyboard has rested.
	unsaid strings.Builder
}

// Find returns the person at the terminal, or nil if there is none or this is a background job.
func Find(screen *Screen) *Person {
	fd, err := unix.Open("/dev/tty", unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	if !inForeground(fd) {
		_ = unix.Close(fd)
		return nil
	}
	return &Person{tty: os.NewFile(uintptr(fd), "/dev/tty"), screen: screen}
}

// hold keeps the screen still until the returned function is called.
func (p *Person) hold() func() {
	p.screen.mu.Lock()
	p.screen.endLine()
	return func() {
		p.show(p.takeUnsaid())
		p.screen.mu.Unlock()
	}
}

func (p *Person) say(format string, args ...any) { fmt.Fprintf(&p.unsaid, format, args...) }

func (p *Person) takeUnsaid() string {
	defer p.unsaid.Reset()
	return p.unsaid.String()
}

func (p *Person) show(text string) { _, _ = p.tty.WriteString(text) }

func (p *Person) sayRows(rows []string) {
	for _, row := range rows {
		p.say("%s\n", row)
	}
}

// sayWrapped prints one line of a server's text, with margin before each of its rows.
func (p *Person) sayWrapped(margin, line string) {
	columns, _ := screenSize(p.tty)
	line = safetext.Block(strings.ReplaceAll(line, "\t", "    "))
	for _, row := range preview.Wrap(line, columns-preview.Width(margin)) {
		p.say("%s%s\n", margin, row)
	}
}

// How long the keyboard must rest before a question is shown.
const (
	// restForNew is for a question that the person could not see coming.
	restForNew = 400 * time.Millisecond
	// restForNext is for one that follows from the last answer.
	restForNext = 100 * time.Millisecond
	// restMidLine holds once the person is found in the middle of a line.
	restMidLine = 1200 * time.Millisecond
)

// ask shows what has been said and a prompt, once the keyboard has rested, and reads the
// answer. No key from before that counts. Every question is asked through it.
func (p *Person) ask(ctx context.Context, rest time.Duration, prompt string) (string, error) {
	for {
		answer, err := p.readAnswer(ctx, rest, prompt)
		if err != nil {
			p.show("\n")
		}
		key, signalled := errors.AsType[signalKey](err)
		if !signalled {
			return answer, err
		}
		_ = unix.Kill(0, key.signal) // as the terminal would have, now that its settings are back
		select {
		case <-ctx.Done():
		case <-time.After(restForNew): // for the signal to take effect
		}
		if key.signal != unix.SIGTSTP {
			return "", err
		}
	}
}

func (p *Person) readAnswer(ctx context.Context, rest time.Duration, prompt string) (string, error) {
	fd := int(p.tty.Fd())
	settings, err := term.MakeRaw(fd) // which also lets a half-typed line be read
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(fd, settings) }()
	if decorated(p.tty) {
		p.show(markPastes)
		defer p.show(unmarkPastes)
	}
	keys := &keyboard{fd: fd}
	early, err := keys.awaitRest(ctx, rest)
	if err != nil {
		p.takeUnsaid() // the question was never put
		return "", err
	}
	columns, _ := screenSize(p.tty)
	if early != "" {
		const notice = "Typed too early to count (↑ recalls it): "
		shown := preview.Shorten(preview.Spell(safetext.Line(early)), max(columns-preview.Width(notice), 20))
		p.say("%s\n", Paint(p.tty, Dim, notice+shown))
	}
	above := strings.LastIndexByte(prompt, '\n') + 1
	p.show(strings.ReplaceAll(p.takeUnsaid()+prompt[:above], "\n", "\r\n"))
	line := &answerLine{tty: p.tty, columns: columns, prompt: prompt[above:], early: early}
	return line.read(ctx, keys)
}

// Confirm asks a question whose default is no.
func (p *Person) Confirm(ctx context.Context, question string) bool {
	defer p.hold()()
	return p.confirm(ctx, question)
}

func (p *Person) confirm(ctx context.Context, question string) bool {
	answer, _ := p.ask(ctx, restForNew, question+" [y/N] ")
	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes")
}
