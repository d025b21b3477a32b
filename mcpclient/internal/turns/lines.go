package turns

import (
	"context"
	"slices"
)

// Lines are those of one copy, in the order of its [Keys]. That is the same for all, so no two wait for each other.
type Lines []*Line

// OpenAll is [Table.Open] for each key.
func (t *Table) OpenAll(keys []string) Lines {
	var lines Lines
	for _, key := range keys {
		lines = append(lines, t.Open(key))
	}
	return lines
}

// Close closes each line.
func (lines Lines) Close() {
	for _, line := range lines {
		line.Close()
	}
}

// Turns are one in each of a copy's lines.
type Turns []*Turn

// Take is [Line.Take] in each line.
func (lines Lines) Take(ctx context.Context, waiting func() error) (Turns, error) {
	var taken Turns
	for _, line := range lines {
		turn, err := line.Take(ctx, waiting)
		if err != nil {
			taken.End()
			return nil, err
		}
		taken = append(taken, turn)
	}
	return taken, nil
}

// Overlap reports whether any turn [Turn.Overlaps].
func (taken Turns) Overlap() bool {
	return slices.ContainsFunc(taken, func(turn *Turn) bool { return turn.Overlaps })
}

// End ends each turn. It may be called again.
func (taken Turns) End() {
	for _, turn := range slices.Backward(taken) {
		turn.End()
	}
}
