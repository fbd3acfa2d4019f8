package webpage

import (
	"cmp"
	"slices"
	"strings"

	"github.com/JohannesKaufmann/dom"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"mcp-agent/runtime/documents/layout"
)

// keepVisible removes what a person would not see, where instructions for a model like to hide. What a person would
// see and the libraries would drop, it turns into text.
func keepVisible(n *html.Node) {
	for _, child := range slices.Collect(n.ChildNodes()) {
		switch {
		case child.Type == html.TextNode:
		case is(atom.Td, atom.Th)(child) && hasStyle(child, "visibility:hidden"): // it still takes its column
			removeAll(child, func(*html.Node) bool { return true })
		case child.Type != html.ElementNode || unseen(child):
			n.RemoveChild(child)
		case child.DataAtom == atom.Math:
			dom.ReplaceNode(child, textNode(formula(child)))
		case child.DataAtom == atom.Svg:
			dom.ReplaceNode(child, textNode(iconName(child)))
		case child.DataAtom == atom.Input:
			dom.ReplaceNode(child, textNode(tick(child)))
		default:
			keepVisible(child)
			spellOut(child)
		}
	}
}

func hasStyle(n *html.Node, declaration string) bool {
	return strings.Contains(strings.ToLower(strings.ReplaceAll(attribute(n, "style"), " ", "")), declaration)
}

func unseen(n *html.Node) bool {
	hidden, set := dom.GetAttribute(n, "hidden")
	return is(atom.Head, atom.Title, atom.Script, atom.Style, atom.Template, atom.Iframe, atom.Noembed, atom.Noframes, atom.Select, atom.Datalist)(n) ||
		set && hidden != "until-found" || hasStyle(n, "display:none") || hasStyle(n, "visibility:hidden") || repeatsFormula(n)
}

// repeatsFormula knows the drawing that KaTeX and MathJax put beside a formula's MathML.
func repeatsFormula(n *html.Node) bool {
	return dom.HasClass(n, "katex-html") && n.PrevSibling != nil || n.Data == "mjx-math" && attribute(n, "aria-hidden") == "true"
}

// spellOut changes an element whose meaning would otherwise be lost.
func spellOut(n *html.Node) {
	switch n.DataAtom {
	case atom.Noscript, atom.Textarea:
		n.DataAtom, n.Data = atom.Div, "div"
	case atom.Sup:
		if textSize(n) > 0 {
			n.InsertBefore(textNode("^"), n.FirstChild)
		}
	case atom.Button, atom.Label:
		setApart(n)
	case atom.I, atom.Span, atom.A, atom.Td:
		if label := attribute(n, "aria-label"); label != "" && textSize(n) == 0 && find(n, is(atom.Img)) == nil {
			n.AppendChild(textNode(label))
			if n.DataAtom == atom.I { // an icon font, not italics
				n.DataAtom, n.Data = atom.Span, "span"
			}
		}
	}
}

// iconName is what a drawing is called for those who cannot see it.
func iconName(svg *html.Node) string {
	var title string
	if found := find(svg, func(n *html.Node) bool { return n.DataAtom == atom.Title }); found != nil {
		title = dom.CollectText(found)
	}
	if name := cmp.Or(attribute(svg, "aria-label"), title); name != "" && attribute(svg, "aria-hidden") != "true" {
		return " " + name + " "
	}
	return ""
}

// tick shows a checkbox that cannot be changed, as in a list of tasks. The others are mostly the switches of menus.
func tick(input *html.Node) string {
	_, disabled := dom.GetAttribute(input, "disabled")
	_, checked := dom.GetAttribute(input, "checked")
	switch {
	case attribute(input, "type") != "checkbox" || !disabled:
		return ""
	case checked:
		return "[x] "
	}
	return "[ ] "
}

// formula writes MathML on one line.
func formula(n *html.Node) string {
	if n.Type == html.TextNode {
		return strings.TrimSpace(n.Data)
	}
	var parts []string
	for child := range n.ChildNodes() {
		if child.Type == html.CommentNode || child.Type == html.ElementNode && unseen(child) {
			continue
		}
		if part := formula(child); part != "" || child.Type == html.ElementNode {
			parts = append(parts, part)
		}
	}
	padded := append(slices.Clone(parts), "", "", "")
	term := func(i int) string { return layout.Term(padded[i]) }
	switch n.Data {
	case "annotation", "annotation-xml", "mphantom":
		return ""
	case "mfrac":
		return fraction(n, term(0)+"/"+term(1))
	case "msup", "mover":
		return padded[0] + "^" + term(1)
	case "msub", "munder":
		return padded[0] + "_" + term(1)
	case "msubsup", "munderover":
		return padded[0] + "_" + term(1) + "^" + term(2) + " "
	case "msqrt":
		return "√" + layout.Term(strings.Join(parts, ""))
	case "mroot":
		return term(0) + "^(1/" + term(1) + ")"
	case "mfenced":
		return "(" + strings.Join(parts, ", ") + ")"
	case "mtable":
		return "[" + strings.Join(parts, "; ") + "]"
	case "mtr":
		return strings.Join(parts, ", ")
	case "mspace":
		return " "
	}
	return strings.Join(parts, "")
}

// fraction puts brackets around one that has a factor or a power next to it: 3(1/2) is not 31/2.
func fraction(n *html.Node, text string) string {
	for _, neighbour := range []*html.Node{dom.PrevSiblingElement(n), dom.NextSiblingElement(n)} {
		if neighbour != nil && neighbour.Data != "mo" && !strings.HasPrefix(neighbour.Data, "annotation") && n.Parent.Data != "mfrac" {
			return "(" + text + ")"
		}
	}
	return text
}
