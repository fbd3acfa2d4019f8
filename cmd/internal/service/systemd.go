package service

import (
	"fmt"
	"path/filepath"
	"strings"
)

const unitText = `[Unit]
Description=mcp-agent in %[1]s

[Service]
WorkingDirectory=%[1]s/
ExecStart=%[2]s
Environment=%[3]s
Restart=on-failure
RestartSec=5
# Exit 2 is a fault in the config or the policy, which a restart does not mend.
RestartPreventExitStatus=2
# The agent ends its own workers and servers, after it has set their runs aside.
KillMode=mixed

[Install]
WantedBy=default.target
`

func systemd(name string, agent Agent) *Service {
	quote := func(word string) string {
		return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%").Replace(word) + `"`
	}
	words := []string{quote(agent.Command[0])}
	for _, word := range agent.Command[1:] {
		words = append(words, strings.ReplaceAll(quote(word), "$", "$$")) // only arguments have variables
	}
	unit := name + ".service"
	return &Service{
		Name: unit,
		File: filepath.Join(agent.ConfigHome, "systemd", "user", unit),
		Text: fmt.Sprintf(unitText, strings.ReplaceAll(agent.Dir, "%", "%%"), strings.Join(words, " "), quote("PATH="+agent.Path)),
		Advice: "The link to the pages is in: journalctl --user -u " + unit + "\n" +
			"To keep it running while you are logged out: loginctl enable-linger",
		start:  []step{must("systemctl", "--user", "daemon-reload"), must("systemctl", "--user", "enable", unit), must("systemctl", "--user", "restart", unit)},
		stop:   []step{must("systemctl", "--user", "disable", "--now", unit)},
		forget: []step{must("systemctl", "--user", "daemon-reload")},
	}
}
