package config

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/launcher"
)

var (
	// containerTools and remoteTools pass their arguments to a place with another home directory.
	containerTools = strings.Fields("docker podman nerdctl finch docker-compose")
	remoteTools    = strings.Fields("ssh kubectl oc wsl wsl.exe lxc incus limactl multipass vagrant devcontainer")
)

func (x *expansion) withHome(path string) string { return withHome(path, x.home) }

func withHome(path, home string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return home + path[1:]
	}
	return path
}

// WithHome returns a path with the user's home folder for its ~.
func WithHome(path string) string { return withHome(path, Home()) }

// expandTildes writes the home directory for ~ in the arguments and variables that mean a path on this machine.
func (x *expansion) expandTildes(e *Entry) {
	// The launcher may stand behind another, as in "sudo docker".
	program := filepath.Base(e.Command)
	previous := ""
	for i, arg := range e.Args {
		switch {
		case slices.Contains(containerTools, program):
			e.Args[i] = x.containerArg(previous, arg)
		case slices.Contains(remoteTools, program):
		case launcher.IsShell(program) && launcher.IsCodeFlag(previous):
		default:
			e.Args[i] = x.localArg(arg)
			if isLauncher(arg) {
				program = filepath.Base(arg)
			}
		}
		previous = arg
	}
	if slices.Contains(containerTools, program) || slices.Contains(remoteTools, program) {
		return
	}
	for name, value := range e.Env {
		if value != "~" {
			e.Env[name] = x.withHome(value)
		}
	}
}

func isLauncher(arg string) bool {
	isProgram := !strings.Contains(arg, "/") || filepath.Base(filepath.Dir(arg)) == "bin"
	goesElsewhere := slices.Contains(slices.Concat(containerTools, remoteTools), filepath.Base(arg))
	return isProgram && (launcher.IsShell(arg) || goesElsewhere)
}

var optionWithHome = lazyRegexp(`^([\w.-]+=)(~/.*)$`)

func (x *expansion) localArg(arg string) string {
	if strings.HasPrefix(arg, `\~`) {
		return arg[1:]
	}
	if match := optionWithHome().FindStringSubmatch(arg); match != nil {
		return match[1] + x.withHome(match[2])
	}
	return x.withHome(arg)
}

// containerArg expands only this machine's side of a volume, and the file of variables.
func (x *expansion) containerArg(previous, arg string) string {
	option, value, joined := strings.Cut(arg, "=")
	if !joined {
		option = previous
		value = arg
	}
	isVolume := (option == "-v" || option == "--volume") && strings.Contains(value, ":")
	if !isVolume && option != "--env-file" {
		return arg
	}
	return strings.TrimSuffix(arg, value) + x.withHome(value)
}
