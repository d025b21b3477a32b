package cloud

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"
)

// An awsProfile is a section of the caller's AWS files.
// AWS's own reader of them comes with three services' clients, which would slow the start of every command.
type awsProfile struct {
	name     string
	settings map[string]string // nil if no file has the section
}

// readAWSProfile takes it as no error that the files lack a profile which the caller did not name.
func readAWSProfile(v variables) (awsProfile, error) {
	named := v.first("AWS_PROFILE", "AWS_DEFAULT_PROFILE")
	p := awsProfile{name: cmp.Or(named, "default")}
	section := "profile " + p.name
	if p.name == "default" {
		section = p.name
	}
	err := errors.Join(
		p.read(v.file("AWS_CONFIG_FILE", ".aws/config"), section),
		p.read(v.file("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials"), p.name),
	)
	if err == nil && named != "" && p.settings == nil {
		err = fmt.Errorf("none is named %q", named)
	}
	return p, err
}

// read lays a file's section over the settings so far.
func (p *awsProfile) read(path, section string) error {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	comment := regexp.MustCompile(`(^|\s)[#;].*`)
	setting := regexp.MustCompile(`^(.+?)\s*[=:]\s*(.*)$`)
	quoted := regexp.MustCompile(`^profile ["'](.*)["']$`)
	var inside bool
	var nested bool // indented lines belong to a key without a value
	for line := range strings.Lines(string(text)) {
		plain := strings.TrimSpace(comment.ReplaceAllString(line, ""))
		pair := setting.FindStringSubmatch(plain)
		switch {
		case strings.HasPrefix(plain, "["):
			name := strings.Join(strings.Fields(strings.Trim(plain, "[]")), " ")
			name = quoted.ReplaceAllString(name, "profile $1")
			inside = name == section || name == "profile "+section
			nested = false
			if inside && p.settings == nil {
				p.settings = make(map[string]string)
			}
		case nested && (line[0] == ' ' || line[0] == '\t'):
		case inside && pair != nil:
			key, value := pair[1], pair[2]
			p.settings[strings.ToLower(key)] = value
			nested = value == ""
		}
	}
	return nil
}
