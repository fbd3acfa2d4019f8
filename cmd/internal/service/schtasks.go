package service

import (
	"fmt"
	"html"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

// The defaults would end the task after three days, and on battery.
const taskText = `<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <Triggers><LogonTrigger><UserId>%[1]s</UserId></LogonTrigger></Triggers>
  <Principals><Principal id="Owner"><UserId>%[1]s</UserId><LogonType>InteractiveToken</LogonType></Principal></Principals>
  <Settings>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <RestartOnFailure><Interval>PT1M</Interval><Count>255</Count></RestartOnFailure>
  </Settings>
  <Actions Context="Owner">
    <Exec>
      <Command>%[2]s</Command>
      <Arguments>%[3]s</Arguments>
      <WorkingDirectory>%[4]s</WorkingDirectory>
    </Exec>
  </Actions>
</Task>
`

func scheduledTask(name string, agent Agent) *Service {
	var words []string
	for _, word := range agent.Command {
		// A path on Windows holds no quote. Backslashes before the closing one are doubled.
		words = append(words, html.EscapeString(`"`+word+word[len(strings.TrimRight(word, `\`)):]+`"`))
	}
	file, end := filepath.Join(agent.StateDir, name+".xml"), try("schtasks", "/End", "/TN", name)
	return &Service{
		Name: name, File: file,
		Text:   fmt.Sprintf(taskText, html.EscapeString(agent.User), words[0], strings.Join(words[1:], " "), html.EscapeString(agent.Dir)),
		Advice: "It runs while you are logged in, in a window that shows the link to the pages.",
		encode: func(text string) []byte {
			data, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(text)) // it has every character
			return data
		},
		start: []step{end, must("schtasks", "/Create", "/TN", name, "/XML", file, "/F"), must("schtasks", "/Run", "/TN", name)},
		stop:  []step{end, must("schtasks", "/Delete", "/TN", name, "/F")},
	}
}
