package router

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/launcher"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// roams reports whether each copy is given a folder to run in.
func (r Resolved) roams() bool { return r.PerClient && r.Command != "" && r.Dir == "" }

// isApart reports whether the owner must not have the cookies of the user's own calls in its project.
func (o owner) isApart() bool { return o.profile != "" || o.displaced }

// canSettle reports whether cfg is that of an owner's copy whose folders the bridge may choose.
func canSettle(cfg mcpclient.Config, who owner) bool {
	return who.private && cfg.Command != "" && cfg.Sandbox == nil && cfg.Broken == nil
}

// settle returns the config of an owner's copy. A server may write where it runs, and a browser
// keeps its cookies by that folder. So only the user's own calls have their copy in their project.
func settle(resolved Resolved, who owner) mcpclient.Config {
	cfg := resolved.Config
	if !canSettle(cfg, who) {
		return cfg
	}
	inProject := !who.isApart() && isProject(who.project, cfg.Inherited["HOME"]) &&
		!launcher.TakesCode(cfg.Command, cfg.Args, cfg.Env, func(path string) bool { return !filepath.IsAbs(path) })
	switch {
	case resolved.roams() && inProject:
		cfg.Dir = who.project
		cfg.Shielded = true
		return cfg
	case !resolved.roams() && !who.isApart():
		return cfg
	}

	if who.displaced {
		go deleteOldFolders()
	}
	folder := privateFolder(cfg.Name, who)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		cfg.Broken = fmt.Errorf("it needs a private folder: %w; set XDG_CACHE_HOME to one that can be written", err)
		return cfg
	}
	cfg.Dir = cmp.Or(cfg.Dir, folder)
	return cfg
}

func isProject(folder, home string) bool {
	realHome, _ := filepath.EvalSymlinks(cmp.Or(home, os.Getenv("HOME")))
	return folder != "" && folder != "/" && folder != realHome
}

// privateFolder is the same each time for a project and profile, so that a browser keeps its sign-ins.
func privateFolder(server string, who owner) string {
	name := fmt.Sprintf("%q %q %q", server, who.project, who.profile)
	if who.displaced {
		name += " " + who.user
	}
	return filepath.Join(copiesFolder(who.displaced), shortDigest(name))
}

func shortDigest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

func copiesFolder(ofRuns bool) string {
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = os.DevNull // under which nothing can be made
	}
	if ofRuns {
		return filepath.Join(cache, "mcpbridge", "runs")
	}
	return filepath.Join(cache, "mcpbridge", "copies")
}

// deleteOldFolders deletes those that displaced runs have left. They stay for a while, as an answer may name a file there.
func deleteOldFolders() {
	const keptFor = 7 * 24 * time.Hour
	entries, _ := os.ReadDir(copiesFolder(true))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > keptFor {
			_ = os.RemoveAll(filepath.Join(copiesFolder(true), entry.Name())) // the next time tries again
		}
	}
}
