package queue

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"mcp-agent/runtime/run"
	"mcp-agent/runtime/store"
)

var wholeMonth = flag.Bool("month", false, "poll for 30 days, with a page that changes daily")

func sizeOfStore(dir string) (size int64) {
	paths, _ := filepath.Glob(filepath.Join(dir, store.FileName+"*"))
	for _, path := range paths {
		size += must(os.Stat(path)).Size()
	}
	return size
}

// The answers have the form of a policy's fetch, with the headers of a page behind a CDN, two of which change each time.
const pageAnswer = `{"status":200,"statusText":"OK","url":"https://shop.test/prices","headers":[["cache-control","public, max-age=0, must-revalidate"],` +
	`["cf-cache-status","DYNAMIC"],["cf-ray","%016x-FRA"],["content-type","text/html; charset=utf-8"],["date",%q],["server","cloudflare"],` +
	`["strict-transport-security","max-age=31536000; includeSubDomains"],["vary","Accept-Encoding"],["x-content-type-options","nosniff"]],"body":"%s"}`

func TestPollingAPageKeepsTheStoreSmall(t *testing.T) {
	span, change, limit := 2*time.Hour, time.Hour, int64(3e6)
	if *wholeMonth {
		span, change, limit = 30*24*time.Hour, 24*time.Hour, 100e6
	}
	dir := t.TempDir()
	w := worldIn(t, dir)
	var page string
	var last []byte
	must(0, w.SetSource(run.Source{Subscriptions: []run.Subscription{{Every: "1m"}}, Handle: func(_ context.Context, job run.Job) (_ json.RawMessage, err error) {
		job.KeepMemo(fmt.Appendf(nil, `{"seed":"%032x","times":[%d]}`, w.now(), w.now()))
		last, err = job.Record([]byte(`["GET","https://shop.test/prices",{"headers":[],"redirect":"follow"}]`), false, func(context.Context) ([]byte, error) {
			return fmt.Appendf(nil, pageAnswer, w.now(), w.now().Time().UTC().Format(time.RFC1123), page), nil
		})
		return nil, err
	}}))
	random, content := rand.NewChaCha8([32]byte{}), make([]byte, 500_000)
	var peak int64
	for passed := time.Duration(0); passed < span; passed += time.Hour {
		if passed%change == 0 {
			must(random.Read(content))
			page = base64.StdEncoding.EncodeToString(content)
		}
		w.pass(time.Hour)
		peak = max(peak, sizeOfStore(dir))
		must(0, w.pruneOnce(t.Context()))
	}
	ticks, full := must(w.db.LastEventID(t.Context())), sizeOfStore(dir)
	if calls := w.trace(ticks).Handlers[0].Calls; ticks != int64(span/time.Minute) || string(calls[0].Answer) != string(last) {
		t.Errorf("there were %d ticks, or the last one's answer has changed", ticks)
	}
	w.clock.Set(w.now().Add(w.config.Policy.Keep + time.Minute))
	must(0, w.pruneOnce(t.Context()))
	pruned := sizeOfStore(dir)
	t.Logf("%d ticks: %.1f MB, at most %.1f MB with the log; %.1f MB after keep", ticks, float64(full)/1e6, float64(peak)/1e6, float64(pruned)/1e6)
	if full > limit || pruned > 5e5 {
		t.Errorf("want at most %d bytes, and 500,000 after keep", limit)
	}
}
