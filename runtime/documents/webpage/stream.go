package webpage

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/JohannesKaufmann/dom"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// streamCall matches the scripts with which React moves a piece that came late into its place.
var streamCall = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$R([CRS])\("([^"]+)",\s*"([^"]+)"`)
})

// completeStream does what those scripts would. A streamed page has "Loading…" where its content belongs, and the
// content hidden at its end.
func completeStream(document *html.Node) {
	byID := map[string]*html.Node{}
	var calls [][]string
	for n := range document.Descendants() {
		if id := attribute(n, "id"); id != "" {
			byID[id] = n
		}
		if is(atom.Script)(n) {
			calls = append(calls, streamCall().FindAllStringSubmatch(dom.CollectText(n), -1)...)
		}
	}
	for _, call := range calls {
		place, piece := byID[call[2]], byID[call[3]]
		isSegment := call[1] == "S" // a part of another piece, with nothing shown in its stead
		if isSegment {
			place, piece = piece, place
		}
		if place == nil || piece == nil || place.Parent == nil || place == piece || slices.Contains(slices.Collect(place.Ancestors()), piece) {
			continue
		}
		if !isSegment {
			removeFallback(place)
		}
		for _, child := range slices.Collect(piece.ChildNodes()) {
			piece.RemoveChild(child)
			place.Parent.InsertBefore(child, place)
		}
	}
}

// removeFallback removes what follows a place, up to the comment that ends it. Such ranges nest.
func removeFallback(place *html.Node) {
	for depth := 0; place.NextSibling != nil; {
		next := place.NextSibling
		switch {
		case next.Type != html.CommentNode:
		case next.Data == "/$" && depth == 0:
			return
		case next.Data == "/$":
			depth--
		case strings.HasPrefix(next.Data, "$"):
			depth++
		}
		place.Parent.RemoveChild(next)
	}
}
