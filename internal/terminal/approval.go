package terminal

import (
	"context"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/columns"
	"github.com/mcpbridge/mcpbridge/internal/preview"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

var choices = []struct {
	choice tool.Choice
	label  string
	words  []string
	// leads are the ways to put the choice before a reason. "no need" and "stop that" are reasons whole.
	leads []string
}{
	{tool.Once, "[y] once", []string{"y", "yes", "o", "once"}, nil},
	{tool.ThisConversation, "[c] this conversation", []string{"c", "conversation"}, nil},
	{tool.Always, "[a] always", []string{"a", "always"}, nil},
	{tool.No, "[n] no", []string{"n", "no", ""}, []string{"n ", "n,", "n:", "no,", "no:"}},
	{tool.Stop, "[s] no, and stop", []string{"s", "stop", "no, and stop", "no and stop", "no, stop"},
		[]string{"s ", "s,", "s:", "stop,", "stop:"}},
}

const (
	// frameRows is what an approval needs besides its arguments and its question.
	frameRows = 6
	// viewRows is how much is shown at once, so that a terminal's scrollback holds it.
	viewRows = 900
)

// Approve shows a call and asks whether it may run.
func (p *Person) Approve(ctx context.Context, approval tool.Approval) (tool.Answer, error) {
	defer p.hold()()
	width, height := screenSize(p.tty)
	call := preview.New(approval.Arguments, replacedText(approval), preview.Display{Columns: width, Colour: decorated(p.tty)})
	question := call.Question("Approve " + approval.Tool + "?")
	grounds := groundRows(approval, width)
	folded, whole := call.Folded(max(height-len(question)-len(grounds)-frameRows, 4))
	var unseen []string
	if !whole {
		unseen = call.All()
	}
	p.say(bell + "\n")
	p.sayWrapped("", heading(approval))
	p.sayRows(folded)
	p.sayRows(grounds)
	view := "[v] view all"
	for rest := restForNew; ; rest = restForNext {
		p.sayRows(question)
		prompt := "Choose, or say why not: "
		if len(unseen) > 0 {
			prompt = "Some is folded: " + view + ". " + prompt
		}
		line, err := p.ask(ctx, rest, choiceRows(approval.Choices, width)+prompt)
		if err != nil {
			return tool.Answer{Choice: tool.No}, nil // no answer is a no
		}
		if strings.EqualFold(line, "v") || strings.EqualFold(line, "view") {
			if len(unseen) == 0 {
				unseen = call.All()
			}
			shown := min(len(unseen), viewRows)
			p.sayRows(unseen[:shown])
			unseen = unseen[shown:]
			view = "[v] view more"
			continue
		}
		answer, understood := readChoice(line)
		if understood && (answer.Choice == tool.No || slices.Contains(approval.Choices, answer.Choice)) {
			return answer, nil
		}
		p.say("%s is not one of the choices.\n", preview.Spell(line))
	}
}

const bell = "\a"

func heading(approval tool.Approval) string {
	return "Server " + safetext.Exact(approval.Server) + ", tool " + safetext.Exact(approval.Name) + ":"
}

// Describe returns a call as [Person.Approve] shows it, with nothing folded, for printing on out.
func Describe(out *os.File, approval tool.Approval) string {
	width, _ := screenSize(out)
	call := preview.New(approval.Arguments, replacedText(approval), preview.Display{Columns: width, Colour: decorated(out)})
	return strings.Join(slices.Concat(preview.Wrap(heading(approval), width), call.All(), groundRows(approval, width)), "\n")
}

// replacedText reads the file that a call would replace, if that is text of a size to compare.
// It is read here, so that only the person sees it, and no hook or client.
func replacedText(approval tool.Approval) map[string]string {
	const largest = 1 << 20
	if approval.Replaces == nil {
		return nil
	}
	file, err := os.OpenFile(approval.Replaces.File, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, largest+1))
	if err != nil || len(text) > largest || !utf8.Valid(text) {
		return nil
	}
	return map[string]string{approval.Replaces.Argument: string(text)}
}

// groundRows says what is at stake, and why the question is asked.
func groundRows(approval tool.Approval, width int) (rows []string) {
	if approval.Replaces != nil {
		rows = preview.Wrap("This replaces the existing file "+preview.Spell(approval.Replaces.File), width)
	}
	if approval.Rule != "" {
		rows = append(rows, preview.Wrap("Rule: "+safetext.Exact(approval.Rule), width)...)
	}
	if approval.Why != "" {
		rows = append(rows, preview.Wrap("Why: "+safetext.Exact(approval.Why), width)...)
	}
	return rows
}

// choiceRows lists the choices on offer, in whole lines.
func choiceRows(offered []tool.Choice, width int) string {
	var labels []string
	for _, c := range choices {
		if slices.Contains(offered, c.choice) {
			labels = append(labels, c.label)
		}
	}
	return strings.Join(columns.Fill(labels, "  ", width), "\n") + "\n"
}

// readChoice reads an answer. Only a choice's own word is a yes: "a file would be better" is a
// no with that reason. One character that is no choice is taken for a slip.
func readChoice(line string) (answer tool.Answer, understood bool) {
	for _, c := range choices {
		if slices.Contains(c.words, strings.TrimSuffix(strings.ToLower(line), ".")) {
			return tool.Answer{Choice: c.choice}, true
		}
	}
	for _, c := range choices {
		for _, lead := range c.leads {
			if len(line) >= len(lead) && strings.EqualFold(line[:len(lead)], lead) {
				return tool.Answer{Choice: c.choice, Reason: strings.TrimSpace(line[len(lead):])}, true
			}
		}
	}
	return tool.Answer{Choice: tool.No, Reason: line}, utf8.RuneCountInString(line) > 1
}
