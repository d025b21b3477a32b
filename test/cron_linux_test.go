package test

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// underCron has a real cron run a line at once. That sees no other crontab, and changes nothing on the machine.
func (u *user) underCron(line string) {
	testkit.Write(u.t, u.home+"/cron.d/job", fmt.Sprintf("HOME=%s\n@reboot root %s\n", u.home, line))
	const private = `mount --bind "$0" /etc/cron.d && mount --bind /dev/null /etc/crontab &&
		mount -t tmpfs none /run && mount -t tmpfs none /var/spool/cron && exec cron -f`
	cron := u.spawn("unshare", "--mount", "sh", "-c", private, u.home+"/cron.d")
	u.t.Cleanup(func() {
		_ = cron.Process.Signal(syscall.SIGTERM)
		_ = cron.Wait()
	})
}

func TestAJobUnderCron(t *testing.T) {
	t.Parallel()
	need(t, "cron", "unshare")
	if os.Getuid() != 0 {
		t.Skip("cron needs root")
	}
	notifier := testkit.Root() + `/examples/hooks/notify.sh sh -c 'echo "$0" > ~/NOTICES'`
	u, report := writingJob(t, object{
		"profiles": object{"nightly": object{"waitForApproval": true, "limits": object{"dailyCost": 2}}},
		"hooks":    object{"PermissionRequest": []object{{"hooks": []object{{"type": "command", "command": notifier}}}}},
	})
	u.piping(standin.Key).ok("secret", "set", "ANTHROPIC_API_KEY")
	u.piping(u.api.URL).ok("secret", "set", "ANTHROPIC_BASE_URL")
	u.ok("doctor")
	u.ok("stop", "--all")

	u.underCron(fmt.Sprintf("cd work && %s/mcpbridge ask --profile nightly go > ~/out 2>&1; echo exit $? >> ~/out", binDir))
	id := u.awaitQuestion().ID
	testkit.Await(t, u.home+"/NOTICES", "mcpbridge approve "+id)
	testkit.Equal(t, testkit.Read(report), "")
	u.ok("approve", id)
	testkit.Await(t, u.home+"/out", "exit ")
	testkit.Contains(t, testkit.Read(u.home+"/out"), "Done.", "exit 0")
	testkit.Equal(t, testkit.Read(report), "all is well")

	usage := u.ok("usage", "--by", "profile", "--json")
	if cost := testkit.Decode[struct{ Cost float64 }](t, usage).Cost; cost <= 0 || !strings.Contains(usage, "nightly") {
		t.Errorf("usage shows no cost for the job: %s", usage)
	}
	u.ok("stop", "--all")
}
