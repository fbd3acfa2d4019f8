package sessions

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// lockRetry is how soon a waiting turn notices that another process has finished.
const lockRetry = 20 * time.Millisecond

// Lock implements agent.Sessions with an empty file for each name. The system frees it if its process dies.
func (s *Store) Lock(ctx context.Context, name string) (unlock func(), err error) {
	if ofOneRun(name) { // only the process that has claimed the run uses it
		return func() {}, nil
	}
	dir := filepath.Join(s.stateDir, "locks")
	digest := sha256.Sum256([]byte(name))
	lock := flock.New(filepath.Join(dir, fmt.Sprintf("%x", digest[:16])))
	if err = os.MkdirAll(dir, 0o700); err == nil {
		_, err = lock.TryLockContext(ctx, lockRetry)
	}
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), fmt.Errorf("cannot lock the session %q: %w; check that you may write to the state folder", name, err))
	}
	return func() { _ = lock.Unlock() }, nil
}
