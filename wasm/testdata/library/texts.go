//go:build wasip1

package main

import (
	"encoding/json"
	"fmt"
	"strings"
)

// mixed has a string in each kind of place that encoding/json treats differently.
type mixed struct {
	Plain   string                    `json:"plain,omitempty"`
	Pointer *string                   `json:"pointer,omitempty"`
	List    []text                    `json:"list,omitempty"`
	Table   map[string]text           `json:"table,omitempty"`
	Any     any                       `json:"any,omitempty"`
	Raw     json.RawMessage           `json:"raw,omitempty"`
	Bytes   []byte                    `json:"bytes,omitempty"`
	Quoted  string                    `json:"quoted,omitempty,string"`
	Own     shouted                   `json:"own,omitempty"`
	Nested  map[string]map[string]any `json:"nested,omitempty"`
	Next    *mixed                    `json:"next,omitempty"`
	unexported
}

type unexported struct {
	Promoted string `json:"promoted,omitempty"`
}

type shouted string

func (s *shouted) UnmarshalText(text []byte) error { //nolint:unparam // the interface's
	*s = shouted(strings.ToUpper(string(text)))
	return nil
}

//nolint:unparam // the interface's
func (s shouted) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%d %s", len(s), s), nil }

var kept mixed

// keep returns a value that the instance holds on to. An empty input gets the last one again.
func keep(in mixed) (*mixed, error) {
	switch encoded, _ := json.Marshal(in); {
	case in.Plain == "cycle":
		in.Next = &in
		return &in, nil
	case string(encoded) != "{}":
		kept = in
	}
	return &kept, nil
}

// recode is what keep must give: encoding/json's own reading and writing of the text.
func recode(in text) (string, error) {
	var value mixed
	if err := json.Unmarshal([]byte(in.Text), &value); err != nil {
		return "", err
	}
	encoded, err := json.Marshal(&value)
	return string(encoded), err
}
