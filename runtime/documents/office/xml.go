package office

import (
	"encoding/xml"
	"errors"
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

func parseXML(source io.Reader) (*node, error) {
	decoder := xml.NewDecoder(source)
	top := &node{}
	open := []*node{top}
	for {
		token, err := decoder.RawToken()
		if errors.Is(err, io.EOF) {
			if len(open) > 1 || len(top.children) == 0 {
				return nil, io.ErrUnexpectedEOF
			}
			return top.children[0], nil
		}
		if err != nil {
			return nil, err
		}
		switch parent := open[len(open)-1]; token := token.(type) {
		case xml.StartElement:
			child := &node{name: token.Name.Local, attrs: token.Attr}
			parent.children, open = append(parent.children, child), append(open, child)
		case xml.EndElement:
			if parent == top {
				return nil, errors.New("an end tag has no start")
			}
			open = open[:len(open)-1]
		case xml.CharData:
			if len(parent.children) == 0 {
				parent.text += string(token)
			}
		}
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
