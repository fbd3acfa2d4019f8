package nodejs

import (
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"mcp-agent/builtins/internal/flags"
	"mcp-agent/runtime/config"
)

const (
	defaultTimeout = 30 * time.Second
	// longestTimeout is what a call may ask for when the owner has set no --timeout.
	longestTimeout = 5 * time.Minute
	defaultMemory  = 256
	// leastMemory leaves room for the engine and the Node layer.
	leastMemory = 32
	mostMemory  = 1 << 20
)

// Settings are the server's flags.
type Settings struct {
	Read, Write, Hosts []string
	Timeout            string
	Memory             int64 // MiB
}

// Declare adds the flags to a set.
func (s *Settings) Declare(set *pflag.FlagSet) {
	set.StringSliceVar(&s.Read, "read", nil, "folders that scripts may read")
	set.StringSliceVar(&s.Write, "write", nil, "folders that scripts may read and write")
	set.StringSliceVar(&s.Hosts, "allow-host", nil, "hosts that scripts may fetch from, private ones too")
	set.StringVar(&s.Timeout, "timeout", "", "how long a script may run (default 30s)")
	set.Int64Var(&s.Memory, "memory", defaultMemory, "how much memory a script may use, in MiB")
}

func parseSettings(args []string) (Settings, error) {
	var s Settings
	_, err := flags.Parse("nodejs [--read=DIR,…] [--write=DIR,…] [--allow-host=HOST,…] [--timeout=30s] [--memory=256]", args, s.Declare)
	if err == nil && (s.Memory < leastMemory || s.Memory > mostMemory) {
		err = fmt.Errorf("--memory is in MiB, from %d to %d", leastMemory, mostMemory)
	}
	for _, folders := range [][]string{s.Read, s.Write} {
		for i, folder := range folders {
			folders[i] = config.ExpandHome(folder)
		}
	}
	return s, err
}

// timeouts returns a run's time limit, and the longest that a call may ask for.
func (s Settings) timeouts() (usual, longest time.Duration, err error) {
	if s.Timeout == "" {
		return defaultTimeout, longestTimeout, nil
	}
	if usual, err = config.ParseDuration(s.Timeout); err != nil || usual <= 0 {
		return 0, 0, fmt.Errorf("--timeout=%s is not a length of time such as 30s or 2m", s.Timeout)
	}
	return usual, usual, nil
}
