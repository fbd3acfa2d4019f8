package tools

import "testing"

func TestWhichAddressesStandWhole(t *testing.T) {
	for _, c := range []struct {
		text, address string
		whole         bool
	}{
		{"see https://a.example/x?y=1.", "https://a.example/x?y=1", true},
		{"[it](https://a.example/x_(y))", "https://a.example/x_(y)", true},
		{"看看https://A.Example/文档，好吗", "https://a.example/文档#part", true},
		{"看看https://a.example/x的内容", "a.example/x", true},
		{"a.example, please", "http://a.example/", true},
		{"https://a.example/x#top", "https://a.example/x", true},
		{"https://u:p@a.example/%E6%96%87", "https://u:p@a.example/文", true},
		{"https://a.example/xy", "https://a.example/x", false},
		{"https://a.example/x/y", "https://a.example/x", false},
		{"https://a.example/x?y", "https://a.example/x", false},
		{"https://a.example/x", "https://a.example/x?", false},
		{"https://a.example/x", "https://a.example/%78", false},
		{"https://a.example/x", "https://a.example/X", false},
		{"https://a.example/x", "https://a.example/y/../x", false},
		{"https://a.example/x", "https://k@a.example/x", false},
		{"https://a.example/x", "https://a.example:444/x", false},
		{"https://a.example/x", "http://a.example/x", false},
		{"https://b.a.example/x and /x", "https://a.example/x", false},
		{"https://a.example.org/", "https://a.example", false},
	} {
		address, err := ParseAddress(c.address)
		if err != nil || holdsAddress(Addresses(c.text), address, false) != c.whole {
			t.Errorf("%s in %q: want %t (%v)", c.address, c.text, c.whole, err)
		}
	}
}

func TestThreeLinksATurnAreFollowed(t *testing.T) {
	taint := NewTaint([]Page{{FromOwner, "https://own.example/p"}})
	taint.see(&Entry{Tool: Tool{Public: true}}, Result{Source: FromSearch, Text: "1. https://found.example/1"})
	taint.see(&Entry{Tool: Tool{Public: true}}, Result{Source: "https://a.example", Text: `<a href="/2"> https://www.a.example/3 https://a.example/4 https://b.example/5`})
	if taint.Private() {
		t.Error("public results made it private")
	}
	for _, step := range []struct {
		address  string
		followed bool
	}{
		{"b.example/5", false}, {"a.example:8443/2", false}, {"found.example/1", true}, {"a.example/2", true}, {"www.a.example/3", true},
		{"www.a.example/3", true}, {"a.example/4", false}, {"a.example/2", false}, {"own.example/p", true},
	} {
		if address, _ := ParseAddress(step.address); taint.follow(address) != step.followed {
			t.Errorf("%s: want %t", step.address, step.followed)
		}
	}
}
