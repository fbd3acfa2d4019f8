package wasm

import (
	"context"
	"os"
	"testing"
	"time"

	"mcp-agent/runtime/tools"
	"mcp-agent/testdata/harness"
	"mcp-agent/wasm/testdata/guests"
)

func TestRunawayGuests(t *testing.T) {
	r := newRig(t, `
plugins.loop.timeout = "300ms"
plugins.hog.memory = 32
plugins.blocks.memory = 32
plugins.program.memory = 64
plugins.tight.memory = 1
`)
	for name, code := range map[string][]byte{
		"loop": guests.EndlessLoop, "recursion": guests.Recursion, "hog": guests.MemoryHog, "blocks": guests.BlockHog,
		"wild": guests.WildOutput, "good": guests.Answer("fine"),
	} {
		r.write("plugins/"+name+".wasm", guests.Tiny(code))
	}
	r.write("plugins/program.wasm", guests.Program(t, "testdata/program"))
	r.write("plugins/tight.wasm", guests.Program(t, "testdata/program"))
	r.start()
	for range 2 { // a failure leaves the plugin as it was
		r.wantError("loop.run", nil, "time limit", "300ms", "timeout under [plugins.loop]")
		r.wantError("recursion.run", nil, "stack overflow")
		r.wantError("hog.run", nil, "memory limit", "32 MiB", "memory under [plugins.hog]")
		r.wantError("blocks.run", nil, "memory limit")
		r.wantError("wild.run", nil, "outside its Extism memory")
		r.wantError("tight.run", nil, "memory limit", "1 MiB")
		r.wantError("program.run", command("", "hog"), "memory limit", "64 MiB")
		r.wantError("program.run", command("", "flood"), "output limit of 8 MiB")
		r.wantText("program.run", command("there", "echo", "still"), "still|there")
		r.wantText("good.run", nil, "fine")
	}
}

func TestStoppingOneCallSparesTheOthersAndTheFile(t *testing.T) {
	r := loadRig(t, guests.Program(t, "testdata/program"), "write = ['out']")
	r.write("out/kept", []byte("old"))
	ctx, stop := context.WithCancel(tools.WithCaller(t.Context(), tools.Caller{Author: tools.Owner}))
	stopped := make(chan tools.Result)
	for _, name := range []string{"out/kept", "out/new"} {
		go func() {
			result, _ := r.hub.Call(ctx, "p.run", encode(command("half", "write-and-hang", name)))
			stopped <- result
		}()
	}
	harness.Eventually(t, "the guest to open its file", func() bool { _, err := os.Stat(r.path("out/new")); return err == nil })
	r.wantText("p.run", command("", "echo", "beside"), "beside|")
	stop()
	for range 2 {
		select {
		case <-stopped:
		case <-time.After(harness.Patience):
			t.Fatal("a stopped call runs on")
		}
	}
	r.wantText("p.run", command("", "read", "out/kept"), "old")
}
