package bench

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/performance"
	"github.com/chromedp/chromedp"
	"github.com/gorilla/websocket"

	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/store"
	"mcp-agent/testdata/harness"
)

const (
	longSession = 2000
	paragraph   = "Some **bold** words, `code` and [a link](https://example.com), as an answer has them.\n\n- one\n- two\n\n"
)

// A webAgent has a web terminal, on a model that streams so many paragraphs and then repeats the end of the message.
type webAgent struct {
	b *testing.B
	*harness.Folder
	// asked has the times of requests to the model, until it is full.
	asked    chan time.Time
	messages int
}

func startWebAgent(b *testing.B, paragraphs int, pause time.Duration) *webAgent {
	a := &webAgent{b: b, Folder: harness.NewFolder(b, nil), asked: make(chan time.Time, 2)}
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Method != http.MethodPost {
			return
		}
		select {
		case a.asked <- time.Now():
		default:
		}
		const chunk = `data: {"choices":[{"delta":{"content":%q}}]}` + "\n\n"
		for range paragraphs {
			fmt.Fprintf(w, chunk, paragraph)
			w.(http.Flusher).Flush()
			time.Sleep(pause)
		}
		question, _, _ := bytes.Cut(body[bytes.LastIndex(body, []byte("question ")):], []byte("?"))
		fmt.Fprintf(w, chunk+"data: [DONE]\n\n", "answered "+string(question)+".")
	}))
	b.Cleanup(model.Close)
	port := harness.FreePort(b)
	a.Write("mcp-agent.toml", fmt.Sprintf("[llm]\nstream = true\nauto_compact_threshold = 100000000\n[[terminals]]\ntype = 'web'\nport = %d\ntoken = %q\n", port, harness.Token))
	a.Env, a.URL = append(a.Env, "MCP_AGENT_BASE_URL="+model.URL+"/v1"), fmt.Sprint("http://127.0.0.1:", port)
	a.Start()
	return a
}

// seed stores a session of so many messages.
func (a *webAgent) seed(chat string, messages int) {
	db, err := store.Open(a.Path(".mcp-agent"))
	harness.Check(a.b, err)
	session, err := db.AddSession(a.b.Context(), chat, false, store.Now())
	harness.Check(a.b, err)
	step := store.Step{Session: session.ID}
	for range messages / 2 {
		for _, message := range []llm.Message{{Role: llm.RoleUser, Content: "And then?"}, {Role: llm.RoleAssistant, Content: paragraph}} {
			step.Messages = append(step.Messages, store.Message{Time: store.Now(), Body: store.Encode(message)})
		}
	}
	_, err = db.AppendMessages(a.b.Context(), step, store.Now())
	harness.Check(a.b, err)
	harness.Check(a.b, db.Close())
}

// A webPage is the WebSocket of one.
type webPage struct {
	b    *testing.B
	conn *websocket.Conn
}

func dialPage(b *testing.B, f *harness.Folder) webPage {
	conn, response, err := websocket.DefaultDialer.Dial("ws"+strings.TrimPrefix(f.URL, "http")+"/ws", http.Header{"Authorization": {"Bearer " + harness.Token}})
	harness.Check(b, err)
	response.Body.Close()
	b.Cleanup(func() { conn.Close() })
	return webPage{b, conn}
}

func (p webPage) send(format string, args ...any) {
	harness.Check(p.b, p.conn.WriteMessage(websocket.TextMessage, fmt.Appendf(nil, format, args...)))
}

func (p webPage) await(texts ...string) {
	harness.Check(p.b, p.conn.SetReadDeadline(time.Now().Add(harness.Patience)))
	for len(texts) > 0 {
		_, frame, err := p.conn.ReadMessage()
		harness.Check(p.b, err)
		for len(texts) > 0 && bytes.Contains(frame, []byte(texts[0])) {
			texts = texts[1:]
		}
	}
}

func (p webPage) open(chat string) {
	p.send(`{"watch":{"view":"chat","chat":%q}}`, chat)
	p.await(`"reset":true`)
}

// ask sends a message, and returns what waits until the page has the whole answer.
func (a *webAgent) ask(p webPage, chat string) (wait func()) {
	a.messages++
	answer := fmt.Sprintf("answered question %d.", a.messages)
	p.send(`{"say":{"id":"%d","chat":%q,"text":"question %[1]d?"}}`, a.messages, chat)
	return func() { p.await(answer, `"unanswered":[],"turn":null`) }
}

// From a message on the WebSocket, which is synced to disk first, to the model's having the whole request.
func BenchmarkMessageToModel(b *testing.B) {
	for _, messages := range []int{0, longSession} {
		b.Run(fmt.Sprint("after-", messages), func(b *testing.B) {
			a := startWebAgent(b, 0, 0)
			a.seed("web", messages)
			p := dialPage(b, a.Folder)
			p.open("web")
			compare(b, func() time.Duration {
				start := time.Now()
				a.ask(p, "web")()
				return (<-a.asked).Sub(start)
			})
		})
	}
}

// The first frame of a long session, beside that of one which fills a single page.
func BenchmarkWebOpenSession(b *testing.B) {
	a := startWebAgent(b, 0, 0)
	p := dialPage(b, a.Folder)
	opening := func(messages int) func() time.Duration {
		chat := fmt.Sprint("web:", messages)
		a.seed(chat, messages)
		return timed(func() { p.open(chat) })
	}
	compare(b, opening(longSession), contender{"60", opening(60)}, contender{"20000", opening(10 * longSession)})
}

// A turn of 1,000 pieces in a chat that is also open in a page which has stopped reading.
func BenchmarkWebStalledPage(b *testing.B) {
	turn := func(stalled bool) func() time.Duration {
		a := startWebAgent(b, 1000, 0)
		p := dialPage(b, a.Folder)
		p.open("web")
		if stalled {
			dialPage(b, a.Folder).open("web")
		}
		for range 20 { // more than the sockets' buffers hold
			a.ask(p, "web")()
			<-a.asked
		}
		return func() time.Duration { // from one request to that of the message which waited behind it
			a.ask(p, "web")
			wait := a.ask(p, "web")
			first, second := <-a.asked, <-a.asked
			wait()
			return second.Sub(first)
		}
	}
	compare(b, turn(true), contender{"alone", turn(false)})
}

// 200 pages each send a message at once, and get their own answers.
func BenchmarkWebChats(b *testing.B) {
	a, pages := startWebAgent(b, 3, 0), make([]webPage, 200)
	for i := range pages {
		pages[i] = dialPage(b, a.Folder)
		pages[i].open(fmt.Sprint("web:", i))
	}
	compareRates(b, len(pages), timed(func() {
		var answers []func()
		for i, p := range pages {
			answers = append(answers, a.ask(p, fmt.Sprint("web:", i)))
		}
		for _, wait := range answers {
			wait()
		}
	}))
}

// Events as fast as they go, with the monitor open and without.
func BenchmarkWebMonitorCost(b *testing.B) {
	watched := startCounter(b)
	p := dialPage(b, watched.folder)
	p.send(`{"watch":{"view":"events","hours":1}}`)
	go func() {
		for err := error(nil); err == nil; {
			_, _, err = p.conn.ReadMessage()
		}
	}()
	compareRates(b, eventsPerRound, watched.round, contender{"unwatched", startCounter(b).round})
}

// Chromium while an answer streams into a session whose 2,000 messages are all loaded.
func BenchmarkBrowserLongSession(b *testing.B) {
	a := startWebAgent(b, 100, 30*time.Millisecond)
	a.seed("web", longSession)
	p := dialPage(b, a.Folder)
	p.open("web")
	tab := openInChromium(b, a.URL, "#/chat/web", fmt.Sprintf(
		`(document.querySelector('.scroller').scrollTop = 0) || document.querySelectorAll('.said').length === %d`, longSession/2))
	script[chromedp.Void](b, tab, `document.querySelector('[data-action=down]').click()`)
	reportFrames(b, tab, func() { a.ask(p, "web")() })
}

// Chromium while the monitor shows 1,000 events a second.
func BenchmarkBrowserMonitor(b *testing.B) {
	f := startCounter(b).folder
	tab := openInChromium(b, f.URL, "#/monitor", `document.querySelector('.chart') !== null`)
	reportFrames(b, tab, func() {
		tick := time.NewTicker(100 * time.Millisecond)
		defer tick.Stop()
		for range 30 {
			postEvents(b, f, "alert", 100, inTurn(laneCount))
			<-tick.C
		}
	})
	if rows := script[int](b, tab, `document.querySelectorAll('.row').length`); rows == 0 {
		b.Fatal("the monitor shows no events")
	}
}

func openInChromium(b *testing.B, address, page, ready string) context.Context {
	allocator, release := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(harness.Need(b, "chromium")), chromedp.NoSandbox, chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-proxy-server", true), chromedp.WSURLReadTimeout(harness.Patience))...)
	b.Cleanup(release)
	tab, closeTab := chromedp.NewContext(allocator)
	b.Cleanup(closeTab)
	harness.Check(b, chromedp.Do(tab, chromedp.EmulateViewport(1280, 800), chromedp.Navigate(address+"/?token="+harness.Token+page)))
	harness.Eventually(b, ready, func() bool {
		holds, _ := chromedp.Run(tab, chromedp.Evaluate[bool](ready))
		return holds
	})
	return tab
}

func script[T any](b *testing.B, tab context.Context, code string) T {
	value, err := chromedp.Run(tab, chromedp.Evaluate[T](code))
	harness.Check(b, err)
	return value
}

// reportFrames gives the frames a second, the longest gap between two, and the share of a core that the page's thread took.
func reportFrames(b *testing.B, tab context.Context, load func()) {
	_, err := chromedp.Call(tab, performance.Enable, performance.EnableParams{TimeDomain: "threadTicks"})
	harness.Check(b, err)
	script[chromedp.Void](b, tab, `window.shown = []; (function note() { shown.push(performance.now()); requestAnimationFrame(note) })()`)
	for b.Loop() {
		load()
	}
	metrics, err := chromedp.Call(tab, performance.GetMetrics, cdp.Empty{})
	harness.Check(b, err)
	for _, metric := range metrics.Metrics {
		if metric.Name == "TaskDuration" {
			b.ReportMetric(100*metric.Value/b.Elapsed().Seconds(), "%-busy")
		}
	}
	b.ReportMetric(script[float64](b, tab, `1000 * shown.length / (shown.at(-1) - shown[0])`), "frames-per-s")
	b.ReportMetric(script[float64](b, tab, `Math.max(...shown.slice(1).map((time, i) => time - shown[i]))`), "ms-longest-frame")
	b.ReportMetric(0, "ns/op")
}
