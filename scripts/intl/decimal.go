package intl

import (
	"strconv"
	"strings"
)

// decimal is a number in the shortest digits that JavaScript writes for it, which is what ICU rounds.
type decimal struct {
	negative bool
	digits   string // with no zero at either end; empty for zero
	point    int    // how many digits stand before the point; it may be negative, or more than there are
}

func parseDecimal(text string) decimal {
	var d decimal
	text, d.negative = strings.CutPrefix(text, "-")
	mantissa, exponent, _ := strings.Cut(text, "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	shift, _ := strconv.Atoi(exponent) // there is none in most numbers
	significant := strings.TrimLeft(whole+fraction, "0")
	d.digits, d.point = strings.TrimRight(significant, "0"), len(significant)-len(fraction)+shift
	return d.shifted(0)
}

// shifted multiplies by a power of ten.
func (d decimal) shifted(places int) decimal {
	if d.point += places; d.digits == "" {
		d.point = 1
	}
	return d
}

// rounded keeps that many digits after the point, by one of Intl's rounding modes.
func (d decimal) rounded(places int, mode string) decimal {
	keep := d.point + places
	if keep >= len(d.digits) || d.digits == "" {
		return d
	}
	if keep < 1 { // a leading zero gives the carry a place
		d.digits, d.point, keep = strings.Repeat("0", 1-keep)+d.digits, d.point+1-keep, 1
	}
	kept := []byte("0" + d.digits[:keep])
	if d.roundsAway(mode, kept[keep], d.digits[keep:]) {
		i := keep
		for ; kept[i] == '9'; i-- {
			kept[i] = '0'
		}
		kept[i]++
	}
	significant := strings.TrimLeft(string(kept), "0")
	d.digits, d.point = strings.TrimRight(significant, "0"), d.point+len(significant)-keep
	return d.shifted(0)
}

func (d decimal) roundsAway(mode string, last byte, dropped string) bool {
	direction, half := strings.CutPrefix(mode, "half")
	if half && dropped != "5" {
		return dropped > "5"
	}
	switch strings.ToLower(direction) {
	case "ceil":
		return !d.negative
	case "floor":
		return d.negative
	case "even":
		return last%2 == 1
	}
	return direction != "trunc" && direction != "Trunc"
}

// written returns the digits on each side of the point, padded to at least that many.
func (d decimal) written(leastWhole, leastFraction int) (whole, fraction string) {
	before := max(leastWhole-d.point, 0)
	all := strings.Repeat("0", before) + d.digits + strings.Repeat("0", max(d.point+leastFraction-len(d.digits), 0))
	return all[:before+d.point], all[before+d.point:]
}
