package app

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"time"

	"github.com/gofrs/flock"

	"mcp-agent/cmd/internal/logs"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/store"
)

// statusFile, in the state folder, is how the running agent tells `status` what the store does not know.
const statusFile = "status.json"

// Process is the running agent, as it last described itself.
type Process struct {
	PID      int       `json:"pid,omitempty"`
	Version  string    `json:"version,omitempty"`
	Started  time.Time `json:"started,omitzero"`
	Paused   bool      `json:"paused"`
	Servers  []Part    `json:"servers"`
	Channels []Part    `json:"channels"`
}

// Part is a server, a plugin or a channel. Error is empty while it works.
type Part struct {
	Name  string `json:"name"`
	Error string `json:"error,omitempty"`
}

func partOf(name string, err error) Part {
	if err != nil {
		return Part{name, logs.Clean(err.Error())}
	}
	return Part{Name: name}
}

// ReadProcess reports whether an agent runs on the state folder. One that is just starting has not described itself.
func ReadProcess(cfg *config.Config) (process Process, running bool, err error) {
	process = Process{Servers: []Part{}, Channels: []Part{}}
	lock := flock.New(filepath.Join(cfg.StateDir, store.LockName))
	defer lock.Close()
	if free, err := lock.TryRLock(); free || err != nil {
		return process, false, err
	}
	if data, err := os.ReadFile(filepath.Join(cfg.StateDir, statusFile)); err == nil {
		_ = json.Unmarshal(data, &process) // it is replaced whole
	}
	return process, true, nil
}

// publishStatus keeps statusFile up to date until ctx ends. It writes only after a change.
func (t *Tools) publishStatus(ctx context.Context, version string) {
	const interval = 500 * time.Millisecond
	path, started := filepath.Join(t.Config.StateDir, statusFile), time.Now().UTC().Truncate(time.Second)
	defer func() { _ = os.Remove(path) }()
	for written := (Process{}); ; {
		now := Process{PID: os.Getpid(), Version: version, Started: started, Paused: t.Queue.Paused(), Servers: []Part{}, Channels: t.channels.parts()}
		for _, server := range t.Hub.Catalog().Servers {
			now.Servers = append(now.Servers, partOf(server.Name, server.Err))
		}
		if !reflect.DeepEqual(now, written) && config.WriteFile(path, []byte(store.Encode(now))) == nil {
			written = now
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
	}
}
