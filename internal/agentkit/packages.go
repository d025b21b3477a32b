package agentkit

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// InstallWheel makes a virtual environment in dir, and has pip install the wheel from dist/ into it.
// It borrows the official SDKs from test/agents/python, so it needs no network.
func InstallWheel(dir string) error {
	cpu := map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH]
	wheel, err := only(testkit.Root() + "/dist/mcpbridge-*linux*" + cpu + ".whl")
	if err != nil {
		return err
	}
	lender := testkit.Root() + "/test/agents/python/.venv"
	if err := runIn(dir, lender+"/bin/python", "-m", "venv", "."); err != nil {
		return err
	}
	if err := runIn(dir, dir+"/bin/pip", "install", "--no-index", wheel); err != nil {
		return err
	}
	theirs, err := only(lender + "/lib/*/site-packages")
	if err != nil {
		return err
	}
	ours, err := only(dir + "/lib/*/site-packages")
	if err != nil {
		return err
	}
	return os.WriteFile(ours+"/sdks.pth", []byte(theirs+"\n"), 0o600)
}

// InstallTarball makes an npm project in dir, and installs the package from dist/ into it.
// It borrows the official SDKs and Node's types from test/npm, so it needs no network.
func InstallTarball(dir string) error {
	cpu := map[string]string{"amd64": "x64", "arm64": "arm64"}[runtime.GOARCH]
	tarball, err := only(testkit.Root() + "/dist/mcpbridge-*-linux-" + cpu + ".tgz")
	if err != nil {
		return err
	}
	if err := os.WriteFile(dir+"/package.json", []byte(`{"type":"module"}`), 0o600); err != nil {
		return err
	}
	if err := runIn(dir, "npm", "install", "--offline", "--ignore-scripts", "--no-audit", "--cache", ".cache", tarball); err != nil {
		return err
	}
	for _, scope := range []string{"@anthropic-ai", "@modelcontextprotocol", "@types"} {
		if err := os.Symlink(testkit.Root()+"/test/npm/node_modules/"+scope, dir+"/node_modules/"+scope); err != nil {
			return err
		}
	}
	return nil
}

func only(pattern string) (string, error) {
	found, _ := filepath.Glob(pattern)
	if len(found) != 1 {
		return "", fmt.Errorf("%d files match %s, and not one; run packaging/build, or all of .ci/run", len(found), pattern)
	}
	return found[0], nil
}

func runIn(dir string, words ...string) error {
	cmd := exec.CommandContext(context.Background(), words[0], words[1:]...)
	cmd.Dir = dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%q: %w\n%s", words, err, out)
	}
	return nil
}
