package sandbox

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/proc"
)

// Of git's settings for a user, this file counts least. Libraries read it too, which is not so for git's variables.
const (
	authorFile   = ".config/git/config"
	authorHeader = "# mcpbridge writes this file at each start.\n[user]\n"
)

// forgetAuthor removes what [folders.tellAuthor] wrote.
func (f folders) forgetAuthor() {
	root, err := os.OpenRoot(f.home)
	if err != nil {
		return
	}
	defer root.Close()
	if strings.HasPrefix(startOf(filepath.Join(f.home, authorFile)), authorHeader) {
		_ = root.Remove(authorFile)
	}
}

// tellAuthor gives the server the name and email in the user's settings for git, whose other lines may hold tokens.
func (f folders) tellAuthor(inherited map[string]string) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	args := []string{"config", "--null", "--get-regexp", `^user\.(name|email)$`}
	found, err := proc.Output(ctx, proc.Spec{Command: "git", Args: args, Dir: "/", Inherited: inherited})
	if err != nil {
		return // there is no git, or no author
	}
	text := authorHeader
	quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	for setting := range strings.SplitSeq(strings.TrimSuffix(string(found), "\x00"), "\x00") {
		key, value, _ := strings.Cut(strings.TrimPrefix(setting, "user."), "\n")
		text += key + ` = "` + quoted.Replace(value) + "\"\n"
	}
	root, err := os.OpenRoot(f.home)
	if err != nil {
		return
	}
	defer root.Close()
	_ = root.MkdirAll(filepath.Dir(authorFile), 0o700)
	if file, err := root.OpenFile(authorFile, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil { // or it has its own
		_, _ = file.WriteString(text)
		_ = file.Close()
	}
}
