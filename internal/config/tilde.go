package config

import (
	"path/filepath"
	"slices"
	"strings"
)

var (
	// containerTools and remoteTools pass their arguments to a place with another home directory.
	containerTools = strings.Fields("docker podman nerdctl finch docker-compose")
	remoteTools    = strings.Fields("ssh kubectl oc wsl wsl.exe lxc incus limactl multipass vagrant devcontainer")
	shells         = strings.Fields("sh bash zsh dash ksh fish")
)

func (x *expansion) withHome(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return x.home + path[1:]
	}
	return path
}

// expandTildes writes the home directory for ~ in the arguments and variables that mean a path on this machine.
func (x *expansion) expandTildes(e *Entry) {
	// The launcher may stand behind another, as in "sudo docker".
	launcher := filepath.Base(e.Command)
	previous := ""
	for i, arg := range e.Args {
		switch {
		case slices.Contains(containerTools, launcher):
			e.Args[i] = x.containerArg(previous, arg)
		case slices.Contains(remoteTools, launcher):
		case slices.Contains(shells, launcher) && shellCodeFlag().MatchString(previous):
		default:
			e.Args[i] = x.localArg(arg)
			if isLauncher(arg) {
				launcher = filepath.Base(arg)
			}
		}
		previous = arg
	}
	if slices.Contains(containerTools, launcher) || slices.Contains(remoteTools, launcher) {
		return
	}
	for name, value := range e.Env {
		if value != "~" {
			e.Env[name] = x.withHome(value)
		}
	}
}

var shellCodeFlag = lazyRegexp(`^-[a-z]*c$`)

func isLauncher(arg string) bool {
	isProgram := !strings.Contains(arg, "/") || filepath.Base(filepath.Dir(arg)) == "bin"
	return isProgram && slices.Contains(slices.Concat(containerTools, remoteTools, shells), filepath.Base(arg))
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
