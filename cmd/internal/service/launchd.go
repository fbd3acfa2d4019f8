package service

import (
	"fmt"
	"html"
	"path/filepath"
	"strings"
)

const plistText = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>%s</string>
  <key>ProgramArguments</key>
  <array>
%s  </array>
  <key>WorkingDirectory</key><string>%s</string>
  <key>EnvironmentVariables</key><dict><key>PATH</key><string>%s</string></dict>
  <key>StandardErrorPath</key><string>%s</string>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
</dict>
</plist>
`

func launchd(name string, agent Agent) *Service {
	var arguments strings.Builder
	for _, word := range agent.Command {
		fmt.Fprintf(&arguments, "    <string>%s</string>\n", html.EscapeString(word))
	}
	file, output := filepath.Join(agent.Home, "Library", "LaunchAgents", name+".plist"), filepath.Join(agent.StateDir, "service.log")
	domain := fmt.Sprint("gui/", agent.UID)
	unload := try("launchctl", "bootout", domain+"/"+name)
	return &Service{
		Name: name, File: file,
		Text:   fmt.Sprintf(plistText, name, arguments.String(), html.EscapeString(agent.Dir), html.EscapeString(agent.Path), html.EscapeString(output)),
		Advice: "It runs while you are logged in. The link to the pages is in " + output,
		start:  []step{unload, must("launchctl", "bootstrap", domain, file)},
		stop:   []step{unload},
	}
}
