package safetext

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// Unicode's tag characters mirror ASCII. A model reads them, and a screen shows nothing.
const firstTag = 0xE0000

// tagRun takes the flags of England, Scotland and Wales by themselves, as those are the tags' one proper use.
var tagRun = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\x{1F3F4}\x{E0067}\x{E0062}` +
		`(?:\x{E0065}\x{E006E}\x{E0067}|\x{E0073}\x{E0063}\x{E0074}|\x{E0077}\x{E006C}\x{E0073})\x{E007F}` +
		`|[\x{E0000}-\x{E007F}]+`)
})

// MayHaveTags is a quick test of JSON for tag characters, as they are or escaped.
func MayHaveTags(data []byte) bool {
	return bytes.Contains(data, []byte("\xf3\xa0")) ||
		bytes.Contains(data, []byte(`b40\u`)) || bytes.Contains(data, []byte(`B40\u`))
}

// WithoutTags puts a note in the place of each run of tag characters, and also returns what they spell.
func WithoutTags(text string) (visible, spelled string) {
	visible = tagRun().ReplaceAllStringFunc(text, func(run string) string {
		if strings.HasPrefix(run, "\U0001F3F4") {
			return run
		}
		ascii := strings.Map(func(r rune) rune { return r - firstTag }, run)
		spelled += ascii
		return fmt.Sprintf("[invisible characters removed: %d]", len(ascii))
	})
	return visible, spelled
}
