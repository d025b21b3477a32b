package preview

import "slices"

// All returns every row.
func (p *Preview) All() []string {
	var all []string
	for _, s := range p.sections {
		all = append(all, s.texts()...)
	}
	return all
}

// Folded returns at most height rows, without what a diff leaves unchanged. The longest values give way
// first, so that they do not push short ones out of sight. whole reports that nothing was left out.
func (p *Preview) Folded(height int) (rows []string, whole bool) {
	var sections []section
	for _, s := range p.sections {
		sections = append(sections, section{label: s.label, rows: p.foldUnchanged(s.rows)})
	}
	share := height
	for share > 1 && heightOf(sections, share) > height {
		share--
	}
	for i, s := range sections {
		if len(s.rows) > share {
			note := p.note(yellow, "folded: "+count(len(s.rows)-share+1, "more row"))
			s.rows = append(slices.Clone(s.rows[:share-1]), note)
		}
		texts := s.texts()
		room := height - len(rows)
		if i < len(sections)-1 {
			room-- // for the note
		}
		if len(texts) > room {
			return append(rows, p.note(yellow, "folded: "+count(len(sections)-i, "more argument")).text), false
		}
		rows = append(rows, texts...)
	}
	return rows, slices.Equal(rows, p.All())
}

func (s section) texts() []string {
	texts := slices.Clone(s.label)
	for _, r := range s.rows {
		texts = append(texts, r.text)
	}
	return texts
}

// heightOf returns the rows that sections take if each shows at most share rows of text.
func heightOf(sections []section, share int) int {
	height := 0
	for _, s := range sections {
		height += len(s.label) + min(len(s.rows), share)
	}
	return height
}

// foldUnchanged puts a note in place of each run of unchanged rows.
func (p *Preview) foldUnchanged(rows []row) []row {
	var folded []row
	for len(rows) > 0 {
		run, lines := 0, 0
		for ; run < len(rows) && rows[run].unchanged; run++ {
			if rows[run].starts {
				lines++
			}
		}
		switch {
		case run < 2:
			folded = append(folded, rows[0])
		case lines == run:
			folded = append(folded, p.note(dim, "folded: "+count(lines, "unchanged line")))
		default:
			folded = append(folded, p.note(dim, "folded: "+count(run, "unchanged row")))
		}
		rows = rows[max(run, 1):]
	}
	return folded
}

func (p *Preview) note(s style, text string) row {
	return row{text: indent + "  " + p.display.paint(s, "⋯ "+text)}
}
