package policy

import (
	"fmt"
	"slices"
	"strings"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/run"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

// Difference is what an event would do otherwise: the lines of its conduct that would go, and those that would come.
type Difference struct {
	Event int64      `json:"event"`
	Type  string     `json:"type"`
	Time  store.Time `json:"time"`
	Gone  []string   `json:"before"`
	New   []string   `json:"after"`
}

// Report is the outcome of a replay.
type Report struct {
	Events      int          `json:"events"`
	Differences []Difference `json:"differences"`
	// TurnsBefore and TurnsAfter count the model's turns.
	TurnsBefore int `json:"turns_before"`
	TurnsAfter  int `json:"turns_after"`
}

func (r *Report) compare(before, after run.Trace) {
	was, turnsBefore := conduct(before)
	would, turnsAfter := conduct(after)
	r.Events, r.TurnsBefore, r.TurnsAfter = r.Events+1, r.TurnsBefore+turnsBefore, r.TurnsAfter+turnsAfter
	difference := Difference{Event: before.ID, Type: before.Type, Time: before.Time, Gone: []string{}, New: []string{}}
	for _, line := range would {
		if index := slices.Index(was, line); index >= 0 {
			was = slices.Delete(was, index, index+1)
		} else {
			difference.New = append(difference.New, line)
		}
	}
	if difference.Gone = append(difference.Gone, was...); len(difference.Gone)+len(difference.New) > 0 {
		r.Differences = append(r.Differences, difference)
	}
}

// conduct is what the policy did with an event, a line for each thing that a replay compares.
func conduct(trace run.Trace) (lines []string, turns int) {
	for _, handler := range trace.Handlers {
		if strings.HasPrefix(handler.Handler, "plugin.") {
			continue
		}
		for _, call := range handler.Calls {
			line := fmt.Sprintf("%s %s %s", call.Kind, call.Name, call.Args)
			if call.Name == "agent.handle" {
				line = "turn agent.handle" // its argument is only the event again
			}
			if lines = append(lines, line); call.Kind == store.TurnRecord {
				turns++
			}
		}
		for _, wait := range handler.Waits {
			lines = append(lines, fmt.Sprintf("%s %s: %s", wait.Kind, wait.Args, run.WaitOutcome(wait)))
		}
		lines = append(lines, handler.Lines(false)...)
		if handler.Result != "" {
			lines = append(lines, "result "+string(handler.Result))
		}
		if handler.Status == store.Failed {
			message, _, _ := strings.Cut(handler.Error, "\n") // the lines of a stack move with any edit
			lines = append(lines, "failed: "+strings.TrimSuffix(message, string(run.ActedNote)))
		}
	}
	return lines, turns
}

// Text shows the first differences, and sums up.
func (r Report) Text(most int) string {
	var text strings.Builder
	for _, difference := range r.Differences[:min(most, len(r.Differences))] {
		fmt.Fprintf(&text, "Event %d, %s:\n", difference.Event, difference.Type)
		writeChanged(&text, "-", difference.Gone, difference.New)
		writeChanged(&text, "+", difference.New, difference.Gone)
	}
	fmt.Fprintf(&text, "%d of %d events would differ. Model turns: %d before, %d after.", len(r.Differences), r.Events, r.TurnsBefore, r.TurnsAfter)
	return text.String()
}

// writeChanged shortens long lines. One that begins like one of the others loses its middle, so that the change shows.
func writeChanged(text *strings.Builder, mark string, lines, others []string) {
	const lineBytes, headBytes, leadBytes = 400, 100, 60
	byHead := map[string]string{}
	for _, other := range others {
		byHead[tools.Clip(other, headBytes)] = other
	}
	for _, line := range lines {
		head := tools.Clip(line, headBytes)
		other, same := byHead[head], 0
		for same < min(len(line), len(other)) && line[same] == other[same] {
			same++
		}
		if same > lineBytes-leadBytes {
			line = head + "…" + line[len(tools.Clip(line, same-leadBytes)):]
		}
		fmt.Fprintln(text, mark, agent.Abridge(line, lineBytes))
	}
}
