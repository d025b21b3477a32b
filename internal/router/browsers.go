package router

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/mcpbridge/mcpbridge/internal/launcher"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// placeBrowser is [mcpclient.ShareOptions.Prepare] for an owner's copy. A browser takes its data folder for
// itself. So a copy that starts while another has that folder, in whichever process, gets a spare one.
func (o owner) placeBrowser(cfg *mcpclient.Config) (ended func()) {
	browser := launcher.Browser(cfg.Command, cfg.Args)
	if browser == "" || !canSettle(*cfg, o) {
		return func() {}
	}
	folder := privateFolder(cfg.Name, o)
	locks := folder
	if !o.isApart() {
		locks = filepath.Join(copiesFolder(false), shortDigest(launcher.UsualData(browser, cfg.Dir)))
	}
	number, ended := lockFirstFree(locks)
	if number > 0 {
		folder = filepath.Join(folder, fmt.Sprint("spare-", number))
	}
	if number > 0 || o.isApart() {
		cfg.Args, cfg.Env = launcher.KeepBrowserIn(folder, cfg.Command, cfg.Args, cfg.Env, cfg.Dir == folder)
	}
	return ended
}

// lockFirstFree returns the lowest number that no one holds in folder. Where locks do not
// work that is 0, and the browser says so itself if its data is in use.
func lockFirstFree(folder string) (number int, unlock func()) {
	_ = os.MkdirAll(folder, 0o700) // or else the lock fails
	for ; ; number++ {
		lock := flock.New(filepath.Join(folder, fmt.Sprintf(".browser-%d.lock", number)))
		locked, err := lock.TryLock()
		if err != nil {
			return 0, func() {}
		}
		if locked {
			return number, func() { _ = lock.Close() }
		}
	}
}
