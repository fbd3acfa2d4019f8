package main

import (
	"fmt"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
)

func TestConsoleEditsLinesAndKeepsHistory(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, nil)
	answerAll(f, "Noted.")
	w := openWindow(t, f, 60, 24)

	w.press("你好🎉ab")
	w.expectColumn(len("> ") + 8)
	w.press("Left", "Left", "Left")
	w.expectColumn(len("> ") + 4)
	w.press("BSpace", "们", "C-e", " e\u0301👩‍💻", "BSpace", "BSpace", "wrong", "C-w", "C-a", "say ", "Enter")
	w.expectSent("say 你们🎉ab")

	w.paste("first\n\tsecond\n/new\n")
	w.press("third", "M-Enter", `fourth \`, "Enter", "fifth", "Up", "C-e", "!", "Enter")
	const pasted = "first\n\tsecond\n/new\nthird\nfourth!\nfifth"
	w.expectSent(pasted)
	w.press(" private", "Enter")
	w.expectSent(" private")
	w.expectGone("Ctrl-C stops")
	w.press("C-d")
	w.expect("exit 0, restored")

	w = openWindow(t, f, 60, 24)
	w.expect("Going on with “say 你们🎉ab”")
	w.press("draft", "Up")
	w.expect("> first\n      second")
	w.press("Down")
	w.expect("> draft")
	w.press("C-c", "🎉", "C-r", "?", "Enter")
	w.expectSent("say 你们🎉ab?")
	w.press("Up", "Up", "Enter")
	w.expectSent(pasted)
}

func TestConsoleTakesAHugePaste(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, harness.Files{"mcp-agent.toml": "[llm]\nauto_compact_threshold = 10000000"})
	answerAll(f, "Noted.")
	w := openWindow(t, f, 60, 24)
	log := strings.Repeat("a line of a long log 日志\n", 20_000) + "the end"
	w.paste(log)
	w.expect("line 20001 of 20001")
	w.press("Enter")
	w.expectSent(log)
	w.expect("… 20001 lines in all", "Noted.")
	mustEqual(t, "the lines echoed", strings.Count(w.text(), "a line of"), 12)

	sparse := "a title" + strings.Repeat("\n", 20) + "a footer"
	w.paste(sparse)
	w.press("Enter")
	w.expectSent(sparse)
	w.expect("┃ a title\n┃ … 21 lines in all")
}

func TestConsoleCompletesCommands(t *testing.T) {
	t.Parallel()
	w := openWindow(t, harness.NewFolder(t, harness.Files{"mcp-agent.toml": "[models.fast]\nmodel = 'tiny'"}), 80, 24)
	w.press("/m")
	w.expect("/memory  Show what the agent remembers")
	w.press("ode", "Tab", "acc", "Tab", "Enter")
	w.expect("qwen3.5 · accept-edits mode")
	w.press("/model ", "Down", "Down", "Enter")
	w.expect("This session uses fast.", "fast · accept-edits mode")
	w.expectGone("/memory")
}

func TestConsoleStreamsMarkdownAboveTheLineBeingTyped(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, nil)
	pieces := drippingModel(t, f)
	w := openWindow(t, f, 60, 12)
	w.press("go", "Enter", "half a li")
	w.expect("Thinking ")
	w.expectGone("Thinking 0s")
	pieces <- "# Plan\n\n- some **bo"
	w.expect("  Plan\n", "• some **bo")
	pieces <- "ld** words"
	w.expect("• some bold words")
	mustHold(t, w.run("capture-pane", "-p", "-e"), "\x1b[1mbold")

	w.run("resize-window", "-x", "20", "-y", "12")
	w.expect("…\n")
	w.run("resize-window", "-x", "60", "-y", "12")
	var rows strings.Builder
	for i := range 40 {
		fmt.Fprintf(&rows, "  row %d\n", i)
		pieces <- fmt.Sprintf("\nrow %d", i)
	}
	pieces <- ""
	w.expectGone("Ctrl-C")
	w.expectOnce("┃ go\n", "some bold words\n"+rows.String(), "> half a li\n", "row 39", "mode · /help")
	w.expectColumn(len("> half a li"))
}

func TestConsoleStopsOnCtrlCAndKeepsOrder(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, nil)
	f.Model.Answer(func(request harness.Request) harness.Reply {
		if strings.HasSuffix(request.Last().Content, "hang") {
			<-request.Gone
		}
		return harness.Say("The second answer.")
	})
	w := openWindow(t, f, 60, 24)
	w.press("hang", "Enter")
	w.expectSent("hang")
	w.press("second", "Enter", "draft")
	w.expect("Next: second")
	w.press("C-c")
	w.expectOnce("Stopped.", "The second answer.", "┃ second", "> draft")
	w.expectGone("Ctrl-C stops")

	w.press("C-u", "hang", "Enter")
	w.expectSent("hang")
	w.expect("Thinking")
	w.press("C-d")
	w.expect("will be at the next start", "exit 0, restored")
	answerAll(f, "The late answer.")
	w = openWindow(t, f, 60, 24)
	w.expectOnce("The late answer.")
	w.expectGone("Ctrl-C stops")
	w.press("C-c")
	w.expect("Ctrl-C again")
	w.press("C-c")
	w.expect("exit 0, restored")
}

func TestConsolePromptsForApprovals(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, harness.Files{"notes.txt": "one\ntwo\n"})
	edit := func(from, to string) harness.Reply {
		return harness.Use("filesystem__edit_file", map[string]string{"path": "notes.txt", "old": from, "new": to})
	}
	w := openWindow(t, f, 100, 30)

	f.Model.Script(harness.Use("filesystem__read_file", `{"path":"notes.txt"}`), edit("two", "three"), harness.Say("Left alone."))
	w.press("edit", "Enter", "always")
	w.expect("✓ filesystem.read_file notes.txt\n", "│ -two\n  │ +three\n", "A question waits")
	w.press("C-u", "Enter")
	w.expect("Allow filesystem.edit_file?")
	w.press("Escape")
	w.expect("✗ filesystem.edit_file notes.txt new=three old=two · refused", "Left alone.")
	mustEqual(t, "the file", f.Read("notes.txt"), "one\ntwo\n")

	f.Model.Script(edit("two", "four"), harness.Say("Approved elsewhere."))
	w.press("again", "Enter")
	w.expect("approval 2", "Allow filesystem.edit_file?")
	f.Output("approve", "2")
	w.expect("Approved elsewhere.")
	w.expectGone("Allow filesystem")

	f.Model.Script(edit("four", "five"), edit("five", "six"), edit("six", "seven"), harness.Say("Three edits."))
	w.press("more", "Enter")
	w.expect("approval 3")
	w.press("y", "Enter")
	w.expect("approval 4")
	w.press("Down", "Down", "Enter")
	w.expect("Approved filesystem.edit_file for ", "Three edits.")
	mustEqual(t, "the file", f.Read("notes.txt"), "one\nseven\n")
}

func TestConsoleShowsRemindersAndLogsAboveTheLine(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, harness.Files{"autopilot.js": ""})
	f.Model.Script(harness.Use("time__set_timer", `{"message":"stretch","after":"1s"}`), harness.Say("Set."))
	w := openWindow(t, f, 200, 24)
	w.press("remind me", "Enter", "half 一句", "Left")
	w.expect("● Reminder: stretch\n")
	f.Write("autopilot.js", "on(")
	w.expect("autopilot.js:1")
	w.expectOnce("half", "\n> half 一句\n")
	w.expectColumn(len("> half ") + 2)
}

func TestConsoleKeepsEscapeSequencesAsText(t *testing.T) {
	t.Parallel()
	const attack = "\x1b]0;taken\a\x1b[2J\u009b2J"
	f := harness.NewFolder(t, nil)
	f.Model.Script(harness.Use("filesystem__write_file", map[string]string{"path": "a.txt", "content": attack + "\n"}),
		harness.Say(attack+" &#27;]0;taken&#7;"))
	w := openWindow(t, f, 100, 30)
	w.press("go", "Enter")
	w.expect("│ +␛]0;taken␇␛[2J�2J", "Allow")
	w.press("n", "Enter")
	w.expect("  ␛]0;taken␇␛[2J�2J ␛]0;taken␇\n")
	mustEqual(t, "the title", w.run("display-message", "-p", "#{pane_title}"), "mcp-agent\n")
}

func TestConsoleFillsInAServersForm(t *testing.T) {
	t.Parallel()
	for _, plain := range []string{"", "1"} {
		f := harness.NewFolder(t, harness.Files{"mcp-agent.toml": fullAccess + tripServer(t)})
		f.Env = append(f.Env, "NO_COLOR="+plain)
		f.Model.Script(harness.Use("trips__book", `{}`), harness.Say("Booked."), harness.Use("trips__book", `{}`), harness.Say("Not booked."))
		w := openWindow(t, f, 100, 40)
		w.press("book", "Enter")
		for _, step := range [][2]string{
			{"Seats", "0"}, {"That does not fit: minimum: 0 is less than 1", "2"}, {"At the window", "window"}, {"insured", "y"}, {"note", ""},
		} {
			w.expect(step[0])
			w.press(step[1], "Enter")
		}
		w.expect("trips: How will you travel?", "Booked.")
		mustHold(t, f.Model.Requests()[1].Last().Content, "accept", `{"insured":true,"note":"none","seats":2,"side":"window"}`)

		w.press("book", "Enter")
		harness.Eventually(t, "the second form", func() bool { return strings.Count(w.text(), "How will you travel?") == 2 })
		w.press(map[string][]string{"": {"Escape"}, "1": {"/deny", "Enter"}}[plain]...)
		w.expect("Not booked.")
		mustHold(t, f.Model.Requests()[3].Last().Content, "decline")
	}
}

func TestConsoleIsPlainUnderNoColor(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, nil)
	f.Env = append(f.Env, "NO_COLOR=1")
	pieces := drippingModel(t, f)
	w := openWindow(t, f, 80, 24)
	w.press("go", "Enter")
	pieces <- "some **bold** words\n"
	w.expect("> go\nsome **bold** words")
	w.press("C-c")
	w.expect("Stopped.\n>")
	w.press("C-d")
	w.expect("exit 0, restored")
	mustEqual(t, "the screen with its styles", w.run("capture-pane", "-p", "-e", "-S", "-"), w.text())
}

func TestPipedConsoleAnswersEachLineOnce(t *testing.T) {
	t.Parallel()
	for _, stream := range []string{"true", "false"} {
		f := harness.NewFolder(t, harness.Files{"mcp-agent.toml": fullAccess + tripServer(t) + "[llm]\nstream = " + stream})
		f.Model.Script(harness.Use("trips__book", `{}`), harness.Say("**a** \x1b[31m"))
		f.Model.Answer(func(request harness.Request) harness.Reply { return harness.Say("re " + request.Last().Content) })
		input, want := "\uFEFF/memory\r\nbook\r\n\n", "Nothing is remembered yet.\n**a** ␛[31m\n"
		for i := range 60 {
			input, want = input+fmt.Sprintln(i/2), want+fmt.Sprintln("re", i/2)
		}
		mustEqual(t, "the result", f.Pipe(strings.TrimSpace(input)), harness.Result{Stdout: want, Stderr: "→ trips.book {}\n"})
		mustHold(t, f.Model.Requests()[1].Last().Content, "decline")
	}
	mustFail(t, harness.NewFolder(t, nil).Pipe(strings.Repeat("x", 5<<20)), 1, "limit of 4 MiB")
}

func TestLeavingTheConsoleStopsTheOtherTerminals(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, harness.Files{"mcp-agent.toml": consoleTerminal})
	w := openWindow(t, f, 200, 24)
	harness.Eventually(t, "the port to open", f.Healthy)
	w.press("C-d")
	w.expect("exit 0, restored")
	mustEqual(t, "the port is open", f.Healthy(), false)
}
