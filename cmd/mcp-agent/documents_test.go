package main

import (
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/platforms"
	"mcp-agent/testdata/samples"
)

func TestAskAttachesDocuments(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, harness.Files{
		"a.xlsx": samples.File(t, "openpyxl.xlsx"), "scan.pdf": samples.PDF(samples.Scan), "locked.pdf": samples.File(t, "encrypted.pdf"),
		"mcp-agent.toml": "[llm]\nvision = true\n[models.blind]\nmodel = 'blind'\nvision = false\n",
	})
	f.SharePDFium()
	f.Model.Script(harness.Say("one"), harness.Say("two"))
	mustEqual(t, "the answer", f.Pipe(samples.PDF(samples.Text("piped words")), "ask", "--attach", "a.xlsx", "--attach", "scan.pdf", "Sum it.").Stdout, "one\n")
	f.Output("ask", "--model", "blind", "--attach", "scan.pdf", "Read it.")
	seeing, blind := f.Model.Requests()[0].Last(), f.Model.Requests()[1].Last()
	mustHold(t, seeing.Content, "Sum it.", "piped words", f.Path("a.xlsx"), `<untrusted kind="document">`, "| 合计 | | 5 | | 3703.7 | 2026-02-01 |")
	mustEqual(t, "the images for a model with vision", len(seeing.Images), 1)
	mustEqual(t, "the images for one without", len(blind.Images), 0)
	mustHold(t, blind.Content, "scanned", "OCR")
	mustFail(t, f.Run("ask", "--attach", "locked.pdf", "Read it."), 2, "encrypted")
}

func TestConsoleAttachesFilesToTheNextMessage(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, harness.Files{"my deck.pptx": samples.File(t, "libreoffice.pptx"), "dot.gif": "GIF89a", "cut.docx": "PK\x03\x04\x00"})
	f.Model.Script(harness.Say("one"), harness.Say("two"))
	result := f.Pipe("/attach dot.gif\n/attach\n/attach absent\n/attach 'my deck.pptx'\n/attach cut.docx\n/help\nSum it up.\nThanks.\n")
	mustHold(t, result.Stdout, "my deck.pptx` goes with your next message", "/attach FILE", "one", "two")
	mustHold(t, result.Stderr, "nothing was attached", "absent")
	first, second := f.Model.Requests()[0].Last(), f.Model.Requests()[1].Last()
	mustHold(t, first.Content, "Sum it up.", "[Speaker notes]\n讲稿: smile", "cut.docx cannot be read: the document is damaged")
	mustEqual(t, "the images, which were dropped", len(first.Images), 0)
	mustEqual(t, "the next message", second.Content, "Thanks.")
}

func TestHandlerCanDropAnAttachmentButAddNone(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, harness.Files{
		"a.docx": samples.File(t, "libreoffice.docx"),
		"autopilot.js": `on('chat.message', event =>
			agent.handle({ ...event, data: { ...event.data, attachments: [{ name: 'a', mime: '', path: 'a.docx' }] } }))`,
	})
	f.Model.Script(harness.Say("one"))
	mustHold(t, f.Pipe("/attach a.docx\nRead it.\n").Stdout, "one")
	if sent := f.Model.Requests()[0].Last().Content; strings.Contains(sent, "茶叶") {
		t.Errorf("the model got %s", sent)
	}
}

func TestChannelDocumentReachesTheModelAndCanBeReadOn(t *testing.T) {
	t.Parallel()
	weixin := platforms.NewWeixin(t)
	r := startChannel(t, weixin, platforms.Terminal(weixin, "ilink_user_id", chatOwner))
	body := "<w:p><w:t>the beginning</w:t></w:p><w:p><w:t>" + strings.Repeat("x", 40_000) + "</w:t></w:p><w:p><w:t>the end</w:t></w:p>"
	r.Say(platforms.Incoming{File: &platforms.File{Kind: "file", Name: "long.docx", Data: samples.Docx(body, nil)}})
	heard := r.Await(chatOwner, "saved as").Text
	mustHold(t, heard, "the beginning", "Read on with read_file and offset=3")
	r.ask("use filesystem__read_file "+harness.JSON(fields{"path": savedAs.FindStringSubmatch(heard)[1], "offset": 4}), "the end")
}
