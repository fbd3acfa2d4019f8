// Package webpage turns HTML into the Markdown that a model reads. It belongs in a worker, which bounds its time and memory.
package webpage

import (
	"bytes"
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	readability "codeberg.org/readeck/go-readability/v2"
	"github.com/JohannesKaufmann/dom"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// Page is what a web page gives its reader.
type Page struct {
	Text string
	// Redirect is where a page that has nothing else to say sends its reader.
	Redirect string
}

// Read takes a page in UTF-8. It gives the main text without links or, if whole, everything that a person would see.
func Read(source []byte, address string, whole bool) (Page, error) {
	base, err := url.Parse(address)
	if err != nil {
		return Page{}, err
	}
	document, err := html.ParseWithOptions(bytes.NewReader(source), html.ParseOptionEnableScripting(false))
	if err != nil {
		return Page{}, fmt.Errorf("the page cannot be read as HTML: %w", err)
	}
	if declared := find(document, is(atom.Base)); declared != nil {
		base = cmp.Or(resolve(base, attribute(declared, "href")), base)
	}
	var title string
	if found := find(document, is(atom.Title)); found != nil {
		title = strings.Join(strings.Fields(dom.CollectText(found)), " ")
	}
	target := refreshTarget(document, base)
	completeStream(document)
	keepVisible(document)
	const longestNotice = 300 // "You are being redirected. If nothing happens, …"
	if target != "" && target != address && textSize(document) <= longestNotice {
		return Page{Redirect: target}, nil
	}
	var note string
	if !whole {
		document, note = mainText(document, base)
	}
	text, err := toMarkdown(document, base, whole)
	if first, _, _ := strings.Cut(text, "\n"); text != "" && title != "" && strings.TrimLeft(first, "# ") != title {
		text = title + "\n\n" + text
	}
	return Page{Text: text + note}, err
}

// refreshTarget returns where a meta refresh leads, unless it waits so long that it is a session's end.
func refreshTarget(document *html.Node, base *url.URL) string {
	const longestDelay = 15
	meta := find(document, func(n *html.Node) bool {
		return n.DataAtom == atom.Meta && strings.EqualFold(attribute(n, "http-equiv"), "refresh")
	})
	if meta == nil {
		return ""
	}
	content := strings.TrimSpace(attribute(meta, "content"))
	rest := strings.TrimLeft(content, "0123456789.")
	if delay, err := strconv.ParseFloat(strings.TrimSuffix(content, rest), 64); err != nil || delay > longestDelay {
		return ""
	}
	rest = strings.TrimLeft(rest, ";, \t\n")
	if key, value, found := strings.Cut(rest, "="); found && strings.EqualFold(strings.TrimSpace(key), "url") {
		rest = value
	}
	if target := resolve(base, strings.Trim(rest, `"' `)); target != nil && target.Scheme != "mailto" {
		return target.String()
	}
	return ""
}

// mainText returns the part of a page that its author marked as the main one, or else the article that readability
// finds. A page with neither, such as a list of prices, loses only its navigation. The note is for an article that
// leaves out much.
func mainText(document *html.Node, base *url.URL) (main *html.Node, note string) {
	removeAll(document, func(n *html.Node) bool {
		// Inside an article, an aside or a footer is a note that belongs to it.
		return is(atom.Nav)(n) || is(atom.Aside, atom.Footer)(n) &&
			!slices.ContainsFunc(slices.Collect(n.Ancestors()), is(atom.Main, atom.Article, atom.Section, atom.Blockquote))
	})
	main = find(document, func(n *html.Node) bool { return is(atom.Main)(n) || attribute(n, "role") == "main" })
	if main != nil && textSize(main) > 0 {
		return main, ""
	}
	parser := readability.NewParser()
	parser.KeepClasses = true // they name the language of code
	if !parser.CheckDocument(document) {
		return document, ""
	}
	article, err := parser.ParseDocument(document, base)
	if err != nil || article.Node == nil {
		return document, ""
	}
	switch share := 100 * textSize(article.Node) / textSize(document); {
	case share < 20: // more likely a notice about cookies, or one post of a thread
		return document, ""
	case share < 75:
		note = fmt.Sprintf("\n\n[This is the page's article, %d%% of its text. fetch_markdown gives all of it.]", share)
	}
	return article.Node, note
}
