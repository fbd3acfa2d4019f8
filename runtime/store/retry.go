package store

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"
)

const (
	retryTime = 250 * time.Millisecond
	// warnTime keeps the many lanes that meet one failure from each logging it.
	warnTime = time.Minute
)

var lastWarning atomic.Int64

// Retry repeats an operation for as long as the store itself fails, for work that must wait rather than be lost.
// It tries once even if ctx has ended, so that the last writes of a stopping agent are made.
func Retry(ctx context.Context, operation func(context.Context) error) error {
	for uncancelled := context.WithoutCancel(ctx); ; {
		err := operation(uncancelled)
		if _, failed := errors.AsType[*Error](err); !failed || errors.Is(err, errClosed) {
			return err
		}
		if now, last := Now(), Time(lastWarning.Load()); last.Add(warnTime) < now && lastWarning.CompareAndSwap(int64(last), int64(now)) {
			slog.Error("work is held until the store works again", "error", err)
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(retryTime):
		}
	}
}
