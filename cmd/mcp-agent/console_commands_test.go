package main

import (
	"context"
	"encoding/json"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"mcp-agent/terminals/chat"
	"mcp-agent/testdata/harness"
)

// tripServer returns the config of a server with a form, a prompt and a resource.
func tripServer(t *testing.T) string {
	trips := server.NewMCPServer("trips", "1", server.WithElicitation())
	trips.AddTool(mcp.NewTool("book", mcp.WithDescription("Book a trip.")), func(_ context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		if answer, ok := request.Params.InputResponses["how"]; ok {
			return mcp.NewToolResultText(harness.JSON(answer)), nil
		}
		result := &mcp.CallToolResult{}
		result.ResultType = mcp.ResultTypeInputRequired
		result.InputRequests = mcp.InputRequests{"how": {Method: mcp.MethodElicitationCreate, Elicitation: &mcp.ElicitationParams{
			Message: "How will you travel?",
			RequestedSchema: json.RawMessage(`{"type":"object","required":["seats","side"],"properties":{
				"seats":{"type":"integer","title":"Seats","minimum":1}, "insured":{"type":"boolean"}, "note":{"type":"string","default":"none"},
				"side":{"type":"string","oneOf":[{"const":"aisle"},{"const":"window","title":"At the window"}]}}}`),
		}}}
		return result, nil
	})
	trips.AddResource(mcp.NewResource("trip://next", "next"), func(context.Context, mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
		return []mcp.ResourceContents{mcp.TextResourceContents{URI: "trip://next", Text: "Lisbon, in May."}}, nil
	})
	trips.AddPrompt(mcp.NewPrompt("plan", mcp.WithArgument("to", mcp.RequiredArgument()), mcp.WithArgument("note")),
		func(_ context.Context, request mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
			text := mcp.NewTextContent("Plan " + harness.JSON(request.Params.Arguments))
			return mcp.NewGetPromptResult("", []mcp.PromptMessage{mcp.NewPromptMessage(mcp.RoleUser, text)}), nil
		})
	web := httptest.NewServer(server.NewStreamableHTTPServer(trips))
	t.Cleanup(web.Close)
	return "[[mcp.servers]]\nname = 'trips'\nendpoint = '" + web.URL + "'\n"
}

// A dialogue types into a piped console.
type dialogue struct {
	*harness.Folder
	t     *testing.T
	agent *harness.Process
}

func startDialogue(t *testing.T, files harness.Files) dialogue {
	t.Parallel()
	f := harness.NewFolder(t, files)
	return dialogue{f, t, f.Start()}
}

// say waits for the parts in what is printed after the line, and returns that.
func (d dialogue) say(line string, parts ...string) (reply string) {
	d.t.Helper()
	before := len(d.agent.Stdout.String())
	d.agent.Type(line)
	d.agent.Until(line+" to give "+strings.Join(parts, " and "), func() bool {
		reply = d.agent.Stdout.String()[before:]
		return strings.HasSuffix(reply, "\n") && !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(reply, part) })
	})
	return reply
}

func (d dialogue) lastRequest() harness.Request {
	requests := d.Model.Requests()
	return requests[len(requests)-1]
}

func TestCommandsOnANewAgentAndWithBadArguments(t *testing.T) {
	d := startDialogue(t, nil)
	for _, command := range chat.Commands() {
		d.say("/help", "`/"+command.Name)
	}
	for _, step := range [][2]string{
		{"/stop", "Nothing is running."}, {"/continue", "nothing to go on with"}, {"/usage", "0 tokens in 0 model calls"},
		{"/MODEL", "uses qwen3.5"}, {"/mode", "is default."}, {"/mcp", "- nodejs: 1 tool\n"}, {"/tools", "`time.now`"},
		{"/prompts", "No server has prompts."}, {"/resources", "No server has resources."}, {"/timers", "There are no timers."},
		{"/memory", "Nothing is remembered yet."}, {"/approve", "No request is open."}, {"/deny", "No request is open."},
		{"/resume", "Choose one with"}, {"/sessions", "There are no sessions yet."}, {"/compact", "nothing to summarise"},

		{"/resume 99", "no session 99"}, {"/resume x", `"x" is not an id`}, {"/model a b", "one name"}, {"/mode wild", "one of ask-all"},
		{"/mode revoke 7", "no lasting answer 7"}, {"/mcp off", "write /mcp on SERVER"}, {"/mcp off nope", `no server "nope"; there are: fetch`},
		{"/tools nope", `no server "nope"`}, {"/skills nope", "nope"}, {"/prompts nope", "write /prompts"}, {"/prompts a/b", `no server "a"`},
		{"/resources time", "write /resources"}, {"/timers cancel", "write /timers"}, {"/timers cancel 0", "not an id"},
		{"/timers cancel 5", "no timer 5"}, {"/approve 5", "no request 5"}, {"/deny 1 always", "write /approve ID"},
	} {
		d.say(step[0], step[1])
	}
	mustEqual(t, "the model calls", len(d.Model.Requests()), 0)
}

func TestSessionCommands(t *testing.T) {
	d := startDialogue(t, harness.Files{"mcp-agent.toml": "[models.fast]\nmodel = 'tiny'"})
	answerAll(d.Folder, "Noted.")
	d.say("/model fast", "uses fast.")
	d.say("about cats", "Noted.")
	mustEqual(t, "the model", d.lastRequest().Model, "tiny")
	d.say("/new", "Started a new session.")
	d.say("about dogs", "Noted.")
	mustEqual(t, "the model", d.lastRequest().Model, "qwen3.5")
	mustEqual(t, "the first session is sent", strings.Contains(d.lastRequest().Body, "cats"), false)

	d.say("/resume 1", "Back in session 1: about cats")
	d.say("/sessions", "about cats (current)\n", "about dogs\n")
	d.say("/continue", "Noted.")
	mustHold(t, d.lastRequest().Body, "about cats", "Continue.", `"tiny"`)
	d.say("/model default", "uses qwen3.5.")
	d.say("/usage", "in 3 model calls", ", 4 out")

	d.Model.Script(harness.Say("They like pets."))
	d.say("/compact", "Summarised")
	d.say("/unknown word", "Noted.")
	mustHold(t, d.lastRequest().Body, "They like pets.", "/unknown word")
	mustEqual(t, "the summarised part is sent", strings.Contains(d.lastRequest().Body, "cats"), false)
}

func TestServerCommands(t *testing.T) {
	d := startDialogue(t, harness.Files{
		"mcp-agent.toml":            tripServer(t) + serversAt("skill", "time --with-timer"),
		"memory.md":                 "- Likes tea.\n",
		"skills/home/brew/SKILL.md": "---\ndescription: Make tea.\n---\nBoil the water.\n",
	})
	answerAll(d.Folder, "Noted.")
	mustEqual(t, "other servers are listed", strings.Contains(d.say("/tools trips", "`trips.book` Book a trip."), "time"), false)
	d.say("/mcp off trips", "trips: off in this session")
	mustEqual(t, "its tools are listed", strings.Contains(d.say("/tools"), "trips"), false)
	d.say("hello", "Noted.")
	mustEqual(t, "its tools are offered", slices.Contains(d.lastRequest().Tools, "trips__book"), false)
	d.say("/mcp on trips", "trips: 5 tools")

	d.say("/prompts", "- trips/plan(to, note?)")
	d.say(`/prompts trips/plan note="by train, a=b" to=New  York?x=1`, "Noted.")
	mustHold(t, d.lastRequest().Last().Content, `Plan {"note":"by train, a=b","to":"New  York?x=1"}`)
	mustEqual(t, "its tools are offered", slices.Contains(d.lastRequest().Tools, "trips__book"), true)
	d.say("/prompts trips/plan Paris", "write /prompts")
	d.say("/resources", "- trips trip://next (next)")
	d.say("/resources trips trip://next", "Lisbon, in May.")
	d.say("/skills", "home/brew: Make tea.")
	d.say("/skills home/brew", "Boil the water.")
	d.say("/memory", "Likes tea.")

	d.Output("call", "time.set_timer", `{"message":"stretch","after":"2h"}`)
	d.say("/timers", "- 1, ", ": stretch")
	d.say("/timers cancel 1", "Cancelled timer 1.")
	d.say("/timers", "There are no timers.")
}

func TestApprovalCommands(t *testing.T) {
	d := startDialogue(t, nil)
	d.Model.Script(writeCall("a.txt", "a"), harness.Say("Written."))
	d.say("write", "Approval 1 is needed.")
	for _, slip := range []string{"/approve 0", "/approve 1x", "/approve 2 1", "/deny all"} {
		d.say(slip, "write /approve ID")
	}
	d.say("/approve always", "always.", "Written.")
	d.say("/mode", "- 1: filesystem.write_file "+d.Dir+" (always)")
	d.say("/mode revoke 1", "Revoked.")

	d.Model.Script(writeCall("a.txt", "b"), harness.Say("Refused."), writeCall("a.txt", "c"), harness.Say("Unasked."))
	d.say("write", "Approval 2 is needed.")
	d.say("/deny #2", "Denied", "Refused.")
	mustEqual(t, "the file", d.Read("a.txt"), "a")
	d.say("/mode accept-edits", "is accept-edits.")
	d.say("write", "Unasked.")
	mustEqual(t, "the file", d.Read("a.txt"), "c")
	d.say("/new", "Started")
	d.say("/mode", "is default.")
}

func TestThePolicysOwnCommand(t *testing.T) {
	d := startDialogue(t, harness.Files{"autopilot.js": `on('command.shout', (event) => event.reply(event.data.text.toUpperCase()))`})
	d.say("/shout  be quiet", "BE QUIET")
}
