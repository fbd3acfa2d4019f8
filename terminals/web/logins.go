package web

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"

	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/tools/mcpclient/oauth"
)

const loginTime = 10 * time.Minute

// Person is the owner at a page, who is taken through a login.
type Person struct {
	// Visit offers them a provider's page, Show a QR code drawn in text, and Say a line.
	Visit, Show, Say func(string)
	// Typed carries what they enter.
	Typed <-chan string
}

// OAuth is the person as an OAuth flow needs them. Their browser comes back to that loopback port, or any with 0.
func (p Person) OAuth(port int) oauth.User {
	return oauth.User{Visit: p.Visit, Pasted: p.Typed, Port: port}
}

// login is one that a page has begun. It outlasts requests, so a reload or a second tab can take it up.
type login struct {
	subject string
	cancel  context.CancelFunc
	typed   chan string
	// address stays here, since it may hold values that would be blanked on their way to a page.
	address string
	loginState
}

type loginState struct {
	HasPage bool   `json:"has_page"`
	Picture string `json:"picture"`
	Note    string `json:"note"`
	Over    bool   `json:"over"`
	// Failure is why one that is over did not succeed.
	Failure string `json:"failure"`
}

// logins holds the last login of each server and channel.
type logins struct {
	mu     sync.Mutex
	lastID int64
	byID   map[int64]*login
}

// begin starts a login in the background, unless the subject has one under way, and returns its id.
func (l *logins) begin(ctx context.Context, subject string, run func(context.Context, Person) error) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	for id, earlier := range l.byID {
		if earlier.subject == subject && !earlier.Over {
			return id
		} else if earlier.subject == subject {
			delete(l.byID, id)
		}
	}
	ctx, cancel := context.WithTimeoutCause(context.WithoutCancel(ctx), loginTime, i18n.Errorf("it was not finished within 10 minutes"))
	one := &login{subject: subject, cancel: cancel, typed: make(chan string, 1)}
	if l.byID == nil {
		l.byID = map[int64]*login{}
	}
	l.lastID++
	l.byID[l.lastID] = one
	locked := func(change func(string)) func(string) {
		return func(text string) {
			l.mu.Lock()
			defer l.mu.Unlock()
			change(text)
		}
	}
	go func() {
		defer cancel()
		err := run(ctx, Person{
			Visit: locked(func(address string) { one.address, one.HasPage = address, true }),
			Show:  locked(func(picture string) { one.Picture = picture }),
			Say:   locked(func(note string) { one.Note = note }),
			Typed: one.typed,
		})
		l.mu.Lock()
		defer l.mu.Unlock()
		if one.Over = true; err != nil {
			one.Failure = i18n.From(ctx).Explain(err)
		}
	}()
	return l.lastID
}

// find returns a copy.
func (l *logins) find(id int64) (login, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if one := l.byID[id]; one != nil {
		return *one, nil
	}
	return login{}, i18n.Errorf("that login has ended; begin it again")
}

func (s *Server) loginState(_ context.Context, body identified) (any, error) {
	one, err := s.logins.find(body.ID)
	return one.loginState, err
}

func (s *Server) answerLogin(_ context.Context, body struct {
	ID   int64
	Text string
}) (any, error) {
	one, err := s.logins.find(body.ID)
	select {
	case one.typed <- body.Text:
	default: // the last answer has not been taken yet
	}
	return nil, err
}

func (s *Server) cancelLogin(_ context.Context, body identified) (any, error) {
	s.logins.mu.Lock()
	defer s.logins.mu.Unlock()
	if one := s.logins.byID[body.ID]; one != nil {
		one.cancel()
		delete(s.logins.byID, body.ID)
	}
	return nil, nil
}

// serveLoginPage sends the browser on to the provider.
func (s *Server) serveLoginPage(w http.ResponseWriter, r *http.Request) {
	id, _ := strconv.ParseInt(r.URL.Query().Get("id"), 10, 64) // no login has the id 0
	one, _ := s.logins.find(id)
	if address, err := url.Parse(one.address); err != nil || address.Scheme != "https" && address.Scheme != "http" {
		http.Error(w, "This login has no page to open. Begin it again.", http.StatusNotFound)
		return
	}
	http.Redirect(w, r, one.address, http.StatusSeeOther)
}
