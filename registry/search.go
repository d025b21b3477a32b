package registry

import (
	"cmp"
	"slices"
	"strings"
)

// A Match is a tool that a search found.
type Match struct {
	Tool
	// Score compares the matches of one search; higher is better.
	Score float64
	// Exact is true if the query gave the tool's name.
	Exact bool
}

const (
	synonymWeight = 0.6
	partWeight    = 0.4 // one word starts the other: "repo" and "repository"
	// nameBonus is what a tool gains when the query covers its whole name.
	nameBonus     = 0.45
	longestQuery  = 2000
	exactScore    = 1e6
	shortestStart = 4
)

// Search returns the best tools for query, best first, among those that keep
// accepts. A nil keep accepts all. A tool that the query names comes first.
func (c *Catalog) Search(query string, limit int, keep func(Tool) bool) []Match {
	query = strings.TrimSpace(query[:min(len(query), longestQuery)])
	scores := c.index().score(normalize(query))
	var best []Match
	for i, score := range scores {
		switch {
		case score < exactScore:
		case c.tools[i].Name == query: // ahead of a tool that has this name on its own server
			score += 2 * exactScore
		case c.tools[i].Original == query: // ahead of a twin in another case
			score += exactScore
		}
		if score == 0 || limit <= 0 || len(best) == limit && score <= best[limit-1].Score {
			continue
		}
		if keep != nil && !keep(c.tools[i]) {
			continue
		}
		at, _ := slices.BinarySearchFunc(best, score, func(m Match, score float64) int {
			return cmp.Or(cmp.Compare(score, m.Score), -1) // after those of the same score
		})
		best = slices.Insert(best, at, Match{c.tools[i], score, score >= exactScore})
		best = best[:min(len(best), limit)]
	}
	return best
}

func (x *index) score(query string) []float64 {
	n := len(x.nameWords)
	scores, covered := make([]float64, n), make([]float64, n)
	gain, cover := make([]float64, n), make([]float64, n)
	for _, term := range x.queryTerms(spellOut(query)) {
		// A tool gains from each word once, by its best spelling.
		for spelling, weight := range x.spellings(term) {
			rarity := weight * x.rarity(spelling)
			for _, p := range x.postings[spelling] {
				gain[p.tool] = max(gain[p.tool], rarity*float64(p.score))
				if p.inName {
					cover[p.tool] = max(cover[p.tool], weight)
				}
			}
		}
		for i := range gain {
			scores[i] += gain[i]
			covered[i] += cover[i]
		}
		clear(gain)
		clear(cover)
	}
	for i, count := range x.nameWords {
		scores[i] *= 1 + nameBonus*min(1, covered[i]/float64(max(count, 1)))
	}
	lower := strings.ToLower(query)
	for _, i := range x.named[lower] {
		scores[i] += 2 * exactScore
	}
	// Within a longer query, only what looks like an identifier is taken for a name.
	for word := range strings.FieldsSeq(lower) {
		word = strings.Trim(word, "\"'`,.;:()?")
		if strings.Contains(word, "_") {
			for _, i := range x.named[word] {
				scores[i] += exactScore
			}
		}
	}
	return scores
}

// queryTerms returns the query's stems, and those of neighbours that the
// catalog writes as one word ("screen shot").
func (x *index) queryTerms(query string) []string {
	const mostTerms = 64
	var terms []string
	add := func(term string) {
		if term != "" && len(terms) < mostTerms && !slices.Contains(terms, term) {
			terms = append(terms, term)
		}
	}
	last := ""
	words(query, func(word string) {
		if scriptOfWord(word) != spaced {
			queryGrams(word, add)
			last = ""
			return
		}
		add(stem(word))
		if joined := stem(last + word); stem(last) != "" && len(word) > 1 && x.postings[joined] != nil {
			add(joined)
		}
		last = word
	})
	return terms
}

// spellings returns the terms that may stand for term, each with its weight.
func (x *index) spellings(term string) map[string]float64 {
	const mostLonger = 8
	found := make(map[string]float64)
	if isSyllable(term) {
		found[term] = partWeight
		return found
	}
	if len(term) >= shortestStart {
		at, _ := slices.BinarySearch(x.terms, term)
		for _, longer := range x.terms[at:min(at+mostLonger, len(x.terms))] {
			if strings.HasPrefix(longer, term) {
				found[longer] = partWeight
			}
		}
		for end := shortestStart; end < len(term); end++ {
			found[term[:end]] = partWeight
		}
	}
	for _, other := range synonyms()[term] {
		found[other] = synonymWeight
	}
	found[term] = 1
	return found
}
