package main

import (
	"debug/buildinfo"
	"os"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
)

func TestTheBinaryStaysSmall(t *testing.T) {
	const limit = 37_000_000
	build, err := buildinfo.ReadFile(harness.Binary(t))
	harness.Check(t, err)
	for _, usual := range []string{"GOOS=linux", "GOARCH=amd64", "CGO_ENABLED=0"} {
		if !strings.Contains(build.String(), usual) {
			t.Skip("the limit is for a build with ", usual)
		}
	}
	file, err := os.Stat(harness.Binary(t))
	harness.Check(t, err)
	if file.Size() > limit {
		t.Errorf("the binary has %d bytes, over the limit of %d: drop an import, or add to cold-packages.txt", file.Size(), limit)
	}
}
