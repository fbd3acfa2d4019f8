package intl

import (
	"github.com/clipperhouse/uax29/v2/graphemes"
	"github.com/clipperhouse/uax29/v2/sentences"
	"github.com/clipperhouse/uax29/v2/words"
)

// Segment splits text into graphemes, words or sentences.
func Segment(text, granularity string) []string {
	var pieces interface {
		Next() bool
		Value() string
	}
	switch granularity {
	case "word":
		pieces = words.FromString(text)
	case "sentence":
		pieces = sentences.FromString(text)
	default:
		pieces = graphemes.FromString(text)
	}
	segments := []string{}
	for pieces.Next() {
		segments = append(segments, pieces.Value())
	}
	return segments
}
