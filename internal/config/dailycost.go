package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// dailyCost returns the file's limits.dailyCost, or 0, whatever is wrong with its other settings.
func (f *File) dailyCost() (limit float64, err error) {
	for _, key := range []string{"dailyCost", "maxCost"} {
		if rawjson.Kind(f.top.Get(key)) == '0' {
			return 0, f.fault(fmt.Errorf(`%q has no effect there; it goes in "limits": {%[1]q: …}`, key))
		}
	}
	value := rawjson.Get(f.top.Get("limits"), "dailyCost")
	if value != nil && !f.hasForeignTable() && (rawjson.Unmarshal(value, &limit) != nil || limit <= 0) {
		return 0, f.fault(errors.New("limits.dailyCost must be a number above 0; leave it out for no limit"))
	}
	return limit, nil
}

// lowerCost returns the lower of two limits, of which zero is none.
func lowerCost(a, b float64) float64 { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// addSettings lays a file's settings over the earlier ones. It cannot raise
// their daily limits, either outright or by calling a model cheaper.
func (l *loader) addSettings(file *File) error {
	limit, models := l.Limits.DailyCost, maps.Clone(l.Models)
	if _, err := file.dailyCost(); err != nil {
		return err
	}
	if err := file.readSettings(&l.Settings); err != nil {
		return err
	}
	ignore := func(what string) {
		l.notice("%s: a project may only lower your limits.dailyCost; ignored: %s", file.Path, what)
	}
	if limit > 0 && l.Limits.DailyCost > limit {
		ignore("its own")
	}
	l.Limits.DailyCost = lowerCost(limit, l.Limits.DailyCost)

	limited := func(p *PlacedProfile) bool { return p.Ceilings.DailyCost > 0 }
	if limit == 0 && !slices.ContainsFunc(slices.Collect(maps.Values(l.Profiles)), limited) {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(l.Models)) {
		was, is := claude.LookUp(name, models), claude.LookUp(name, l.Models)
		was.Context, was.Images, was.PDFs = is.Context, is.Images, is.PDFs
		if was != is {
			l.Models[name] = was
			ignore("its price for " + name)
		}
	}
	return nil
}
