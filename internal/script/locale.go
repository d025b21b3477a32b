package script

import (
	_ "embed" // for locale.js
	"fmt"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"
	"modernc.org/quickjs"
	"modernc.org/quickjs/intl"
)

//go:embed locale.js
var localeCode string

// loadLocale runs when a script first uses a locale function, so that no other script's start pays for them.
func (c *child) loadLocale([]any) (any, error) {
	collators := make(map[string]*collate.Collator) // by language tag
	err := c.vm.RegisterHostFunc("__collate", func(args []any) (any, error) {
		tag := fmt.Sprint(args[0])
		if collators[tag] == nil {
			collators[tag] = collate.New(language.Make(tag))
		}
		return collators[tag].CompareString(fmt.Sprint(args[1]), fmt.Sprint(args[2])), nil
	})
	if err != nil {
		return nil, err
	}
	if err := intl.Register(c.vm); err != nil {
		return nil, err
	}
	_, err = c.vm.Eval(localeCode, quickjs.EvalGlobal)
	return nil, err
}
