package web_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"mcp-agent/testdata/harness"
)

// The tests share one Chromium, which starts with the first that needs it.
var chromium struct {
	once sync.Once
	ctx  context.Context
	stop func()
	err  error
}

func TestMain(m *testing.M) {
	m.Run()
	if chromium.stop != nil {
		chromium.stop()
	}
}

func browser(t *testing.T) context.Context {
	program := harness.Need(t, "chromium")
	chromium.once.Do(func() {
		options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.NoSandbox, chromedp.WSURLReadTimeout(harness.Patience),
			chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true),
			chromedp.Flag("blink-settings", "primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4"), // a mouse
			chromedp.Flag("accept-lang", "en-US"))
		allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
		ctx, cancel := chromedp.NewContext(allocator)
		chromium.ctx, chromium.stop, chromium.err = ctx, func() { cancel(); release() }, chromedp.Do(ctx)
	})
	harness.Check(t, chromium.err)
	return chromium.ctx
}

// A tab is driven with the mouse and the keyboard. An exception or a breach of the content policy fails its test.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func newTab(t *testing.T) *tab {
	ctx, cancel := chromedp.NewContext(browser(t))
	b := &tab{t, ctx}
	b.do(chromedp.EmulateViewport(1280, 800))
	messages := chromedp.Console(ctx)
	var reading sync.WaitGroup
	reading.Go(func() {
		for message, err := range messages {
			if err == nil && (message.IsException() || message.Source == "security") {
				t.Errorf("the page reported: %s (%s:%d)", message, message.URL, message.Line+1)
			}
		}
	})
	t.Cleanup(func() {
		if t.Failed() {
			text, _ := chromedp.Run(ctx, chromedp.Evaluate[string]("document.body.innerText"))
			t.Logf("the page shows:\n%.3000s", text)
		}
		cancel()
		reading.Wait()
	})
	return b
}

// open follows the link that the agent prints, to a page such as "#/tools".
func open(t *testing.T, address, page string) *tab {
	b := newTab(t)
	b.do(chromedp.Navigate(address + "/?token=" + harness.Token + page))
	b.see(".page", "")
	return b
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	harness.Check(b.t, chromedp.Do(b.ctx, steps...))
}

func eval[T any](b *tab, script string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
	harness.Check(b.t, err)
	return value
}

// until polls a script, which may throw while the page is loading.
func (b *tab) until(script string) {
	b.t.Helper()
	harness.Eventually(b.t, script, func() bool {
		holds, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+script+")"))
		return holds
	})
}

// visible is a script for the visible elements that match a selector and hold a text.
func visible(selector, text string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%s)].filter((e) => e.checkVisibility({visibilityProperty: true}) && e.textContent.includes(%s))",
		harness.JSON(selector), harness.JSON(text))
}

func (b *tab) see(selector, text string) {
	b.t.Helper()
	b.until(visible(selector, text) + ".length")
}

func (b *tab) gone(selector string) {
	b.t.Helper()
	b.until(visible(selector, "") + ".length === 0")
}

// click presses the first such element. If the page moves it or draws it anew under the mouse, nothing else gets
// the click, and it is aimed at again.
func (b *tab) click(selector, text string) {
	b.t.Helper()
	eval[bool](b, `window.aim = (event) => {
		if (`+visible(selector, text)+`[0]?.contains(event.target)) {
			removeEventListener('click', window.aim, true)
			window.aim = undefined
		} else {
			event.preventDefault()
			event.stopPropagation()
		}
	}; addEventListener('click', window.aim, true); true`)
	harness.Eventually(b.t, fmt.Sprintf("a click on %s with %q", selector, text), func() bool {
		b.do(chromedp.MouseClickXY(b.locate(selector, text)))
		missed, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean(window.aim)")) // it fails if the click has left the page
		return !missed
	})
}

// locate returns the middle of the first such element once it has come to rest, with nothing over it.
func (b *tab) locate(selector, text string) (x, y float64) {
	b.t.Helper()
	var last []float64
	harness.Eventually(b.t, fmt.Sprintf("%s with %q to be clickable", selector, text), func() bool {
		at, _ := chromedp.Run(b.ctx, chromedp.Evaluate[[]float64](`(async () => {
			await new Promise((resolve) => setTimeout(resolve, 60))
			const e = `+visible(selector, text)+`[0]
			e.scrollIntoView({block: 'nearest'})
			const r = e.getBoundingClientRect(), x = r.x + r.width / 2, y = r.y + r.height / 2
			return !e.matches(':disabled') && e.contains(document.elementFromPoint(x, y)) ? [x, y] : []
		})()`, chromedp.EvalAwaitPromise))
		still := len(at) == 2 && fmt.Sprint(at) == fmt.Sprint(last)
		last = at
		return still
	})
	return last[0], last[1]
}

// write replaces what a field holds.
func (b *tab) write(selector, text string) {
	b.t.Helper()
	b.see(selector, "")
	eval[chromedp.Void](b, "{ const e = "+visible(selector, "")+"[0]; e.focus(); e.select() }")
	b.insert(text)
}

func (b *tab) insert(text string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, input.InsertText, input.InsertTextParams{Text: text})
	harness.Check(b.t, err)
}

// press sends a key as a keyboard does, so that the page can prevent what it would type.
func (b *tab) press(key string, code int64) {
	b.t.Helper()
	for _, kind := range []input.DispatchKeyEventType{"keyDown", "keyUp"} {
		_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: kind, Key: key, WindowsVirtualKeyCode: code})
		harness.Check(b.t, err)
	}
}

func (b *tab) say(text string) {
	b.t.Helper()
	b.write(".composer textarea", text)
	b.press("Enter", 13)
}

// drop drags a file onto the page.
func (b *tab) drop(name string, content []byte) {
	b.t.Helper()
	path := filepath.Join(b.t.TempDir(), name)
	harness.Check(b.t, os.WriteFile(path, content, 0o600))
	data := &input.DragData{Items: []*input.DragDataItem{}, Files: []string{path}, DragOperationsMask: 1}
	drag := func(kind input.DispatchDragEventType) {
		_, err := chromedp.Call(b.ctx, input.DispatchDragEvent, input.DispatchDragEventParams{Type: kind, X: 700, Y: 300, Data: data})
		harness.Check(b.t, err)
	}
	// Chromium ignores a drop that comes before it has heard the page accept the drag.
	eval[bool](b, `window.dropped = false; addEventListener('drop', () => { window.dropped = true }, { once: true }); true`)
	harness.Eventually(b.t, "the page to take the file", func() bool {
		if eval[bool](b, `window.dropped === true`) {
			return true
		}
		drag("dragEnter")
		drag("dragOver")
		if eval[bool](b, `document.querySelector('.dropping') !== null`) {
			drag("drop")
		}
		return false
	})
}

// conversation waits until the chat is idle and shows exactly these messages and answers.
func (b *tab) conversation(want ...string) {
	b.t.Helper()
	b.until(visible(".stop", "") + ".length === 0 && " + visible(".column .bubble, .column .prose", "") +
		".map((e) => e.textContent.trim()).join('|') === " + harness.JSON(strings.Join(want, "|")))
}
