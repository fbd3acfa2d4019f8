package tools

import (
	"net/url"
	"slices"
	"strings"
	"sync"
)

const (
	// maxFollowed links go unasked in a turn. The model's choice among them can still say a few bits.
	maxFollowed = 3
	// maxPages and maxPageSize bound the text that is kept for finding links in.
	maxPages    = 32
	maxPageSize = 256 << 10
)

// The sources of a Page, beside the Origin of a web page.
const (
	// FromOwner is for addresses that the owner gave. They can be fetched any number of times.
	FromOwner = "owner"
	// FromSearch is for results whose links may lead to any host. They must not repeat the query.
	FromSearch = "search"
)

// Page is a text that holds addresses which the model did not compose.
type Page struct {
	// Source is FromOwner, FromSearch, or the Origin of a web page, of whose links only those to its own host count.
	Source string
	Text   string
}

// WithPage returns pages with one more, and without the oldest if there are too many. It never changes their array.
func WithPage(pages []Page, page Page) []Page {
	if len(page.Text) > maxPageSize { // cut between words, or half an address would pass for a whole one
		page.Text = strings.Clone(page.Text[:strings.LastIndexAny(page.Text[:maxPageSize], " \n")+1])
	}
	return append(slices.Clip(pages[max(0, len(pages)-maxPages+1):]), page)
}

// Taint is what a turn has seen, which decides what it may fetch unasked. The turn shares it with its scripts and
// subagents. It is safe for concurrent use. A nil one notes nothing.
type Taint struct {
	mu      sync.Mutex
	private bool
	pages   []Page
	// followed counts the links that were followed, of which last is the latest.
	followed int
	last     string
}

// NewTaint begins a turn that knows of these pages from earlier ones.
func NewTaint(pages []Page) *Taint { return &Taint{pages: pages} }

// MarkPrivate notes that the conversation holds private data.
func (t *Taint) MarkPrivate() {
	if t != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.private = true
	}
}

// Private reports whether the conversation holds private data.
func (t *Taint) Private() bool {
	if t == nil {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.private
}

// AddPage notes a text whose links may be followed.
func (t *Taint) AddPage(page Page) {
	if t != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.pages = WithPage(t.pages, page)
	}
}

// see takes note of a call's result.
func (t *Taint) see(tool *Entry, result Result) {
	if !tool.Public {
		t.MarkPrivate()
	} else if result.Source != "" {
		t.AddPage(Page{result.Source, result.Text})
	}
}

// follow reports whether a page offers an address, and uses up one of the turn's links for it. Reading on in the last
// one is free; going back to an earlier one is not, or their order could spell out anything.
func (t *Taint) follow(address *url.URL) bool {
	if t == nil {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if slices.ContainsFunc(t.pages, func(page Page) bool { return page.Source == FromOwner && holdsAddress(page.Text, address, false) }) {
		return true
	}
	if address.String() == t.last {
		return true
	}
	if t.followed == maxFollowed || !slices.ContainsFunc(t.pages, func(page Page) bool { return page.linksTo(address) }) {
		return false
	}
	t.followed++
	t.last = address.String()
	return true
}

func (p Page) linksTo(address *url.URL) bool {
	origin, err := url.Parse(p.Source)
	ownHost := err == nil && strings.TrimPrefix(origin.Hostname(), "www.") == strings.TrimPrefix(address.Hostname(), "www.")
	return (ownHost || p.Source == FromSearch) && holdsAddress(p.Text, address, p.Source == Origin(address))
}
