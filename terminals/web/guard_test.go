package web_test

import (
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"mcp-agent/testdata/harness"
)

// clickAt presses the mouse where it is told to, whatever is there. count is 2 for the second click of a double click.
func (b *tab) clickAt(x, y float64, count int64) {
	b.t.Helper()
	for _, kind := range []input.DispatchMouseEventType{"mousePressed", "mouseReleased"} {
		_, err := chromedp.Call(b.ctx, input.DispatchMouseEvent, input.DispatchMouseEventParams{Type: kind, X: x, Y: y, Button: "left", ClickCount: count})
		harness.Check(b.t, err)
	}
}

// doubleClick leaves the page the time to draw what the first click has done, as a slow hand does.
func (b *tab) doubleClick(selector, text string) {
	b.t.Helper()
	x, y := b.locate(selector, text)
	b.click(selector, text)
	time.Sleep(350 * time.Millisecond)
	b.clickAt(x, y, 2)
}
