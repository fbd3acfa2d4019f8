// Package flags reads the arguments that the config gives a built-in server.
package flags

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"mcp-agent/runtime/config"
)

// Parse reads args into the flags that define declares, and returns the folders among them. usage is the server's
// synopsis, which ends in [DIR…] or [ROOT…] if it takes folders.
func Parse(usage string, args []string, define func(*pflag.FlagSet)) ([]string, error) {
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	if define != nil {
		define(set)
	}
	err := set.Parse(args)
	folders := set.Args()
	if takesFolders := strings.HasSuffix(usage, "[DIR…]") || strings.HasSuffix(usage, "[ROOT…]"); err == nil && len(folders) > 0 && !takesFolders {
		err = fmt.Errorf("unexpected argument %q", folders[0])
	}
	if err != nil {
		return nil, fmt.Errorf("%w; write: %s", err, usage)
	}
	for i, folder := range folders {
		folders[i] = config.ExpandHome(folder)
	}
	return folders, nil
}

// Distinct makes folders absolute and drops repeats, keeping their order.
func Distinct(folders []string) []string {
	var distinct []string
	for _, folder := range folders {
		if path, err := filepath.Abs(folder); err == nil && !slices.Contains(distinct, path) {
			distinct = append(distinct, path)
		}
	}
	return distinct
}
