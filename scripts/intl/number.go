package intl

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/feature/plural"
)

// round returns the number as it will be shown, and its digits.
func (p precision) round(d decimal) (rounded decimal, whole, fraction string) {
	bySignificant := p.mostFraction < 0
	if p.mostFraction >= 0 && p.mostSignificant >= 0 {
		bySignificant = (p.mostSignificant-d.point >= p.mostFraction) == (p.priority == "morePrecision")
	}
	least := p.leastFraction
	if bySignificant {
		d = d.rounded(p.mostSignificant-d.point, p.mode)
		least = max(p.leastSignificant-d.point, 0)
	} else {
		d = d.rounded(p.mostFraction, p.mode)
	}
	if p.stripIfInteger && len(d.digits) <= d.point {
		least = 0
	}
	whole, fraction = d.written(p.leastWhole, least)
	return d, whole, fraction
}

// shift is the power of ten that the notation takes out of a number whose first digit has this magnitude.
func (f *numberFormat) shift(magnitude int) int {
	switch f.notation {
	case "scientific":
		return magnitude
	case "engineering":
		return magnitude - (magnitude%3+3)%3
	case "compact":
		shifts := strings.Split(f.get("compact."+f.compactDisplay), "|")
		shift, _ := strconv.Atoi(shifts[min(max(magnitude, 0), len(shifts)-1)])
		return shift
	}
	return 0
}

func (f *numberFormat) parts(value string) []Part {
	negative := strings.HasPrefix(value, "-")
	switch strings.TrimPrefix(value, "-") {
	case "NaN":
		return f.dress([]Part{{"nan", f.get("nan")}}, false, true, "other")
	case "Infinity":
		return f.dress([]Part{{"infinity", "∞"}}, negative, false, "other")
	}
	d := parseDecimal(value)
	if f.style == "percent" {
		d = d.shifted(2)
	}
	shift := f.shift(d.point - 1)
	rounded, whole, fraction := f.round(d.shifted(-shift))
	if carried := f.shift(rounded.point - 1 + shift); carried != shift && rounded.digits != "" {
		shift = carried // 999,999 is 1M, not 1000K
		rounded, whole, fraction = f.round(d.shifted(-shift))
	}
	number := f.grouped(whole)
	if fraction != "" {
		number = append(number, Part{"decimal", f.get("decimal")}, Part{"fraction", fraction})
	}
	count := "other"
	if f.wording != "" && shift == 0 || f.notation == "compact" {
		count = category(plural.Cardinal, f.tag, whole, fraction)
	}
	switch {
	case f.notation == "compact" && shift != 0:
		number, count = wrap(f.counted("compact."+f.compactDisplay+"."+strconv.Itoa(shift), count), number, "compact"), "other"
	case f.notation == "scientific", f.notation == "engineering":
		if number = append(number, Part{"exponentSeparator", f.get("exponent")}); shift < 0 {
			number = append(number, Part{"exponentMinusSign", f.get("minus")})
		}
		number = append(number, Part{"exponentInteger", strconv.Itoa(max(shift, -shift))})
	}
	return f.dress(number, negative, rounded.digits == "", count)
}

func (f *numberFormat) grouped(whole string) []Part {
	var parts []Part
	if len(whole) >= f.groupFrom {
		later, _ := strconv.Atoi(f.get("group.size"))
		for size := 3; len(whole) > size; size = later {
			parts = append(parts, Part{"integer", whole[len(whole)-size:]}, Part{"group", f.group})
			whole = whole[:len(whole)-size]
		}
	}
	parts = append(parts, Part{"integer", whole})
	slices.Reverse(parts)
	return parts
}

// dress adds the sign, and the currency or unit.
func (f *numberFormat) dress(number []Part, negative, zero bool, count string) []Part {
	variant, sign := 0, Part{"plusSign", "+"}
	switch {
	case f.signDisplay == "never", zero && (f.signDisplay == "exceptZero" || f.signDisplay == "negative"):
	case negative:
		variant, sign = 1, Part{"minusSign", f.get("minus")}
	case f.signDisplay == "always", f.signDisplay == "exceptZero":
		variant = 2
	}
	var parts []Part
	for literal, field := range fields(strings.Split(f.pattern(number[0].Type != "nan" && number[0].Type != "infinity"), "|")[variant]) {
		switch parts = appendWords(parts, literal, ""); field {
		case "0":
			parts = append(parts, number...)
		case "-":
			parts = append(parts, sign)
		case "¤":
			parts = append(parts, Part{"currency", f.currency})
		}
	}
	if f.wording == "" {
		return parts
	}
	pattern := f.counted(f.wording, count)
	if f.per != "" {
		pattern = strings.Replace(f.per, "{0}", pattern, 1)
	}
	return wrap(pattern, parts, f.style)
}

// pattern returns the forms with no sign, a minus and a plus. A space parts a currency's letters from digits.
func (f *numberFormat) pattern(digits bool) string {
	if f.style == "percent" {
		return f.get("pattern.percent")
	} else if f.currency == "" {
		return f.get("pattern.decimal")
	}
	pattern := f.get("pattern." + f.currencySign + ".symbol")
	nearest, _ := utf8.DecodeRuneInString(f.currency)
	if strings.Index(pattern, "{¤}") < strings.Index(pattern, "{0}") {
		nearest, _ = utf8.DecodeLastRuneInString(f.currency)
	}
	if unicode.IsSymbol(nearest) || !digits {
		return pattern
	}
	return f.get("pattern." + f.currencySign + ".letters")
}

// wrap puts the number into a pattern whose words are parts of that kind.
func wrap(pattern string, number []Part, kind string) []Part {
	before, after, found := strings.Cut(pattern, "{0}")
	if !found {
		number = nil // such as the French "mille"
	}
	return appendWords(append(appendWords(nil, before, kind), number...), after, kind)
}

// appendWords adds text as a part of that kind, with the spaces around it as literals.
func appendWords(parts []Part, text, kind string) []Part {
	words := strings.TrimSpace(text)
	if kind == "" {
		if kind = "literal"; words == "%" {
			kind = "percentSign"
		}
	}
	before, after, _ := strings.Cut(text, words)
	for _, part := range [...]Part{{"literal", before}, {kind, words}, {"literal", after}} {
		if part.Value != "" {
			parts = append(parts, part)
		}
	}
	return parts
}

// Plural returns the plural category of a number, as a number format would show it.
func (f *Formatter) Plural(value string, ordinal bool) string {
	if strings.ContainsAny(value, "NI") {
		return "other"
	}
	rules := plural.Cardinal
	if ordinal {
		rules = plural.Ordinal
	}
	_, whole, fraction := f.number.round(parseDecimal(value))
	return category(rules, f.number.tag, whole, fraction)
}
