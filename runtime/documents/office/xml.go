package office

import (
	"encoding/xml"
	"io"
	"iter"
	"strconv"
	"strings"
)

// node is an XML element. Names have no prefix, so the strict and the transitional formats read alike.
// A nil node is an absent element, and its methods give zero values.
type node struct {
	name     string
	attrs    []xml.Attr
	children []*node
	text     string
}

// streamXML gives the elements of a name one at a time, and keeps nothing else. The empty name is the root's.
// An error comes last.
func streamXML(source io.Reader, name string) iter.Seq2[*node, error] {
	return func(yield func(*node, error) bool) {
		decoder := xml.NewDecoder(source)
		var open []*node // from the wanted element inwards
		for depth := 0; ; {
			token, err := decoder.RawToken()
			if err != nil {
				yield(nil, err) // even EOF, since the root has not ended
				return
			}
			switch token := token.(type) {
			case xml.StartElement:
				if depth++; len(open) > 0 || name == "" || token.Name.Local == name {
					open = append(open, &node{name: token.Name.Local, attrs: token.Attr})
				}
			case xml.CharData:
				if len(open) > 0 && open[len(open)-1].children == nil {
					open[len(open)-1].text += string(token)
				}
			case xml.EndElement:
				var more bool
				if open, more = closeElement(open, yield); !more || depth <= 1 {
					return
				}
				depth--
			}
		}
	}
}

// closeElement gives the innermost open element to its parent or, if it has none, to yield.
func closeElement(open []*node, yield func(*node, error) bool) (rest []*node, more bool) {
	switch last := len(open) - 1; last {
	case -1:
		return open, true
	case 0:
		return open[:0], yield(open[0], nil)
	default:
		open[last-1].children = append(open[last-1].children, open[last])
		return open[:last], true
	}
}

func (n *node) is(name string) bool { return n != nil && n.name == name }

// attr returns an attribute, with or without a prefix.
func (n *node) attr(name string) string {
	if n != nil {
		for _, a := range n.attrs {
			if a.Name.Local == name {
				return a.Value
			}
		}
	}
	return ""
}

// linkID returns r:id, which some elements have beside a plain id.
func (n *node) linkID() string {
	if n != nil {
		for _, a := range n.attrs {
			if a.Name.Local == "id" && a.Name.Space != "" {
				return a.Value
			}
		}
	}
	return ""
}

// number returns an attribute that is an integer, or 0.
func (n *node) number(name string) int {
	value, _ := strconv.Atoi(n.attr(name))
	return value
}

func isTrue(value string) bool { return value == "1" || value == "true" || value == "on" }

// on reads one of Word's switches, such as <w:strike/> or <w:strike w:val="0"/>.
func (n *node) on() bool { return n != nil && (n.attr("val") == "" || isTrue(n.attr("val"))) }

// elements returns the children. Of content that is given twice, for newer and older readers, it has the newer.
func (n *node) elements() []*node {
	switch {
	case n == nil:
		return nil
	case n.name == "AlternateContent" && len(n.children) > 0:
		return n.children[:1]
	}
	return n.children
}

// at follows a path of children's names.
func (n *node) at(names ...string) *node {
	if len(names) == 0 {
		return n
	}
	for _, child := range n.elements() {
		if child.name == names[0] {
			return child.at(names[1:]...)
		}
	}
	return nil
}

// all gives the elements of a name at any depth, but none that is inside another of them.
func (n *node) all(name string) iter.Seq[*node] {
	return func(yield func(*node) bool) { n.visit(name, yield) }
}

func (n *node) visit(name string, yield func(*node) bool) bool {
	for _, child := range n.elements() {
		if child.name == name && !yield(child) || child.name != name && !child.visit(name, yield) {
			return false
		}
	}
	return true
}

// find returns the first of all.
func (n *node) find(name string) *node {
	for found := range n.all(name) {
		return found
	}
	return nil
}

// join returns the text of all.
func (n *node) join(name string) string {
	var text strings.Builder
	for found := range n.all(name) {
		text.WriteString(found.text)
	}
	return text.String()
}
