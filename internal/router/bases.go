package router

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// foldersOf is [gate.Server.Folders]: a server's directory, roots and folder arguments. It looks once a second.
func foldersOf(cfg mcpclient.Config) func() []string {
	if cfg.URL != "" {
		return nil
	}
	type found struct {
		second  int64
		folders []string
	}
	var latest atomic.Pointer[found]
	return func() []string {
		known := latest.Load()
		if now := time.Now().Unix(); known == nil || known.second != now {
			known = &found{second: now, folders: findFolders(cfg)}
			latest.Store(known)
		}
		return known.folders
	}
}

func findFolders(cfg mcpclient.Config) (folders []string) {
	dir, _ := filepath.Abs(cfg.Dir)
	words := append([]string{dir}, cfg.Args...)
	for _, root := range rawjson.List(cfg.Roots) {
		words = append(words, "root="+rootPath(root))
	}
	for _, arg := range words {
		_, value, _ := strings.Cut(arg, "=")
		path := cmp.Or(value, arg)
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		info, err := os.Stat(path)
		if err != nil || !info.IsDir() {
			continue
		}
		if target, err := filepath.EvalSymlinks(path); err == nil && !slices.Contains(folders, target) {
			folders = append(folders, target)
		}
	}
	return folders
}
