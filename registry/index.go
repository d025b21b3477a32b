package registry

import (
	"maps"
	"math"
	"slices"
	"strings"
)

// An index scores tools with BM25F: a word's count in each field is weighted
// and discounted by that field's length before the counts saturate together.
type index struct {
	postings map[string][]posting
	terms    []string         // sorted, to find words by their start
	named    map[string][]int // lower-case names, with and without the server
	// nameWords counts the terms in each tool's own name.
	nameWords []int
}

type posting struct {
	tool   int32
	inName bool
	score  float32
}

const (
	fieldName = iota
	fieldServer
	fieldLead // the description's first sentence
	fieldRest
	fieldParameters
	fields
)

var (
	fieldWeight  = [fields]float64{3, 2, 1.5, 0.7, 0.35}
	lengthEffect = [fields]float64{0.4, 0, 0.5, 0.5, 0.75}
)

const saturation = 1.6

func newIndex(tools []Tool) *index {
	x := &index{postings: make(map[string][]posting), named: make(map[string][]int), nameWords: make([]int, len(tools))}
	var vocabulary vocabulary
	documents := make([][fields][]int32, len(tools))
	var total, filled [fields]float64
	for i, tool := range tools {
		for _, name := range []string{tool.Name, tool.Original} {
			name = strings.ToLower(normalize(name))
			x.named[name] = append(x.named[name], i)
		}
		for field, text := range fieldTexts(tool) {
			documents[i][field] = vocabulary.read(text)
			total[field] += float64(len(documents[i][field]))
			filled[field] += float64(min(1, len(documents[i][field])))
		}
	}
	lists := make([][]posting, len(vocabulary.terms))
	for i, document := range documents {
		for field, terms := range document {
			norm := 1 - lengthEffect[field] + lengthEffect[field]*float64(len(terms))*filled[field]/total[field]
			for _, term := range terms {
				if n := len(lists[term]); n == 0 || lists[term][n-1].tool != int32(i) {
					lists[term] = append(lists[term], posting{tool: int32(i), inName: field == fieldName})
					if field == fieldName {
						x.nameWords[i]++
					}
				}
				lists[term][len(lists[term])-1].score += float32(fieldWeight[field] / norm)
			}
		}
	}
	for term, list := range lists {
		for i := range list {
			list[i].score *= (saturation + 1) / (list[i].score + saturation)
		}
		x.postings[vocabulary.terms[term]] = slices.Clone(list)
	}
	x.terms = slices.Sorted(maps.Keys(x.postings))
	return x
}

func fieldTexts(tool Tool) (texts [fields]string) {
	const longestField = 2000
	var description string
	if tool.Text != nil {
		description, texts[fieldParameters] = tool.Text()
	}
	description = strings.TrimSpace(description)
	end := len(description)
	for _, stop := range []string{". ", "。", "\n"} {
		if at := strings.Index(description, stop); at >= 0 {
			end = min(end, at)
		}
	}
	texts[fieldName], texts[fieldServer] = tool.Original, tool.Server
	texts[fieldLead], texts[fieldRest] = description[:end]+spellOutName(tool.Original), description[end:]
	for i, text := range texts {
		texts[i] = text[:min(len(text), longestField)]
	}
	return texts
}

// rarity is a term's inverse document frequency.
func (x *index) rarity(term string) float64 {
	n := float64(len(x.postings[term]))
	return math.Log(1 + (float64(len(x.nameWords))-n+0.5)/(n+0.5))
}

// A vocabulary numbers stems, and stems each distinct word once.
type vocabulary struct {
	terms  []string
	byStem map[string]int32
	byWord map[string]int32 // -1 for a stop word
}

func (v *vocabulary) read(text string) []int32 {
	if v.byWord == nil {
		v.byStem, v.byWord = map[string]int32{"": -1}, make(map[string]int32)
	}
	var terms []int32
	add := func(word string) {
		if id := v.number(word); id >= 0 {
			terms = append(terms, id)
		}
	}
	words(text, func(word string) {
		if scriptOfWord(word) == spaced {
			add(word)
		} else {
			indexGrams(word, add)
		}
	})
	return terms
}

func (v *vocabulary) number(word string) int32 {
	if id, known := v.byWord[word]; known {
		return id
	}
	term := strings.Clone(stem(word))
	id, known := v.byStem[term]
	if !known {
		id = int32(len(v.terms))
		v.byStem[term] = id
		v.terms = append(v.terms, term)
	}
	v.byWord[word] = id
	return id
}
