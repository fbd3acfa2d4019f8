package main

import (
	"testing"

	"mcp-agent/testdata/harness"
)

func TestRepeatedPluginHandlerGetsPastAFileThatItHasMoved(t *testing.T) {
	t.Parallel()
	files := libraryFiles(t, "[plugins.lib]\nwrite = ['out']\n")
	files["out/report"] = "old"
	f := harness.NewAutopilot(t, files)
	f.Start()
	id := f.Post("lib.api", `{"save": "out/report", "calls": [["state.get", "k"]], "fail": true}`)
	mustHold(t, f.WaitEvent(id, "failed").Error, "failing as told")
	mustEqual(t, "the file", f.Read("out/report"), "saved")

	f.Write("out/report", "edited since")
	f.Output("events", "retry", string(id))
	mustHold(t, f.WaitEvent(id, "failed").Error, "failing as told")
	mustEqual(t, "the file after the repeat", f.Read("out/report"), "edited since")
}
