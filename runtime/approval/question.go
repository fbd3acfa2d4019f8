package approval

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"mcp-agent/runtime/i18n"
)

// Describe shows the real arguments, and the change if the tool can show it.
func (o Open) Describe() string { return o.describe(i18n.English) }

func (o Open) describe(language i18n.Language) string {
	var text strings.Builder
	if o.Guest {
		text.WriteString(language.T("For a guest: "))
	}
	if o.Reason != "" {
		text.WriteString(o.ReasonIn(language) + "\n")
	}
	var args bytes.Buffer
	_ = json.Compact(&args, o.Args) // the gate has checked it
	// Stored JSON has these escaped, which would hide a command's && and > from the reader.
	readable := strings.NewReplacer(`\\`, `\\`, `\u0026`, "&", `\u003c`, "<", `\u003e`, ">").Replace(args.String())
	text.WriteString(o.Tool + " " + readable)
	if o.Preview != "" {
		fence := "```"
		for strings.Contains(o.Preview, fence) {
			fence += "`"
		}
		text.WriteString("\n" + fence + "diff\n" + strings.TrimRight(o.Preview, "\n") + "\n" + fence)
	}
	return text.String()
}

// Question is the message that asks.
func (o Open) Question(language i18n.Language) string {
	answers := fmt.Sprintf("/approve %d", o.ID)
	if o.MayLast {
		answers += language.T(" (once), /approve %d session, /approve %[1]d always", o.ID)
	}
	return language.T("Approval %d is needed.\n%s\nAnswer %s or /deny %[1]d", o.ID, o.describe(language), answers)
}
