package intl

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

type numberFormat struct {
	*locale
	style, notation, signDisplay, compactDisplay string
	currency, currencySign                       string // the currency as it is shown
	// wording is the key of a pattern that depends on the plural category; per is added to it.
	wording, per string
	group        string
	groupFrom    int // the fewest whole digits that are grouped
	precision
}

// precision is how a number is rounded and padded. A most of -1 leaves that kind of limit out.
type precision struct {
	leastWhole                        int
	leastFraction, mostFraction       int
	leastSignificant, mostSignificant int
	mode, priority                    string
	stripIfInteger                    bool
}

func newNumberFormat(l *locale, o *options) *numberFormat {
	o.owner = "Intl.NumberFormat"
	o.only("numberingSystem", l.tag.TypeForKey("nu"), "latn")
	o.only("roundingIncrement", "", "1")
	o.resolve("numberingSystem", "latn")
	f := &numberFormat{locale: l, group: l.get("group"), style: o.settle("style", "decimal", "percent", "currency", "unit")}
	f.notation = o.oneOf("notation", "standard", "scientific", "engineering", "compact")
	least, most := 0, 3
	switch f.style {
	case "currency":
		least = f.readCurrency(o)
		most = least
	case "unit":
		f.readUnit(o)
	case "percent":
		most = 0
	}
	f.readPrecision(o, least, most)
	f.readGrouping(o)
	if o.resolve("notation", f.notation); f.notation == "compact" {
		f.compactDisplay = o.settle("compactDisplay", "short", "long")
	}
	if f.style == "currency" && f.wording == "" && f.notation == "compact" {
		f.compactDisplay, f.currencySign = "short", "standard"
	}
	f.signDisplay = o.settle("signDisplay", "auto", "never", "always", "exceptZero", "negative")
	f.mode = o.settle("roundingMode", "halfExpand", "ceil", "floor", "expand", "trunc", "halfCeil", "halfFloor", "halfTrunc", "halfEven")
	o.resolve("roundingIncrement", 1)
	f.stripIfInteger = o.settle("trailingZeroDisplay", "auto", "stripIfInteger") != "auto"
	o.resolve("roundingPriority", f.priority)
	return f
}

// readCurrency returns how many decimals the currency has.
func (f *numberFormat) readCurrency(o *options) int {
	code := strings.ToUpper(o.text("currency"))
	if code == "" {
		o.fail(&Error{"TypeError", "Currency code is required with currency style."})
	} else if len(code) != 3 || strings.Trim(code, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") != "" {
		o.fail(rangeError("Invalid currency code : %s", o.text("currency")))
	}
	o.resolve("currency", code)
	display := o.settle("currencyDisplay", "symbol", "narrowSymbol", "code", "name")
	f.currencySign, f.group = o.settle("currencySign", "standard", "accounting"), f.get("currency.group")
	switch display {
	case "code":
		f.currency = code
	case "name":
		if f.wording, f.group = "currency."+code, f.get("group"); f.get(f.wording) == "" {
			o.fail(unavailable("The name of "+code+" in "+f.name, "use currencyDisplay 'code'"))
		}
	default:
		f.currency = cmp.Or(f.get(display+"."+code), f.get("symbol."+code), code)
	}
	digits, _ := strconv.Atoi(cmp.Or(loadTable("common").get("digits."+code), "2"))
	return digits
}

func (f *numberFormat) readUnit(o *options) {
	unit := o.text("unit")
	o.resolve("unit", unit)
	display := o.settle("unitDisplay", "short", "long", "narrow")
	if f.wording = "unit." + display + "." + unit; f.get(f.wording) != "" {
		return
	}
	dividend, divisor, compound := strings.Cut(unit, "-per-")
	f.wording, f.per = "unit."+display+"."+dividend, f.get("per."+display+"."+divisor)
	switch {
	case unit == "":
		o.fail(&Error{"TypeError", "Unit is required with unit style."})
	case !compound || f.get(f.wording) == "":
		o.fail(rangeError("Invalid unit argument for Intl.NumberFormat() '%s'", unit))
	case f.per == "":
		o.fail(unavailable("The unit "+unit, "format the first unit, and add the rest yourself"))
	}
}

func (f *numberFormat) readPrecision(o *options, least, most int) {
	const mostDigits = 20
	f.leastWhole = o.integer("minimumIntegerDigits", 1, 21, 1)
	o.resolve("minimumIntegerDigits", f.leastWhole)
	f.mostFraction = o.integer("maximumFractionDigits", 0, mostDigits, -1)
	if f.mostFraction >= 0 {
		least = min(least, f.mostFraction)
	}
	f.leastFraction = o.integer("minimumFractionDigits", 0, mostDigits, least)
	if f.mostFraction < 0 {
		f.mostFraction = max(most, f.leastFraction)
	} else if f.mostFraction < f.leastFraction {
		o.fail(rangeError("maximumFractionDigits value is out of range."))
	}
	f.leastSignificant = o.integer("minimumSignificantDigits", 1, 21, 1)
	f.mostSignificant = o.integer("maximumSignificantDigits", f.leastSignificant, 21, 21)
	f.priority = o.oneOf("roundingPriority", "auto", "morePrecision", "lessPrecision")
	switch {
	case f.priority != "auto":
	case slices.ContainsFunc([]string{"minimumSignificantDigits", "maximumSignificantDigits"}, o.has):
		f.mostFraction = -1
	case f.notation == "compact" && !slices.ContainsFunc([]string{"minimumFractionDigits", "maximumFractionDigits"}, o.has):
		f.leastFraction, f.mostFraction, f.mostSignificant, f.priority = 0, 0, 2, "morePrecision"
	default:
		f.mostSignificant = -1
	}
	if f.mostFraction >= 0 {
		o.resolve("minimumFractionDigits", f.leastFraction)
		o.resolve("maximumFractionDigits", f.mostFraction)
	}
	if f.mostSignificant >= 0 {
		o.resolve("minimumSignificantDigits", f.leastSignificant)
		o.resolve("maximumSignificantDigits", f.mostSignificant)
	}
}

func (f *numberFormat) readGrouping(o *options) {
	var grouping any = "auto"
	switch given := o.given["useGrouping"]; {
	case given == nil && f.notation == "compact", given == "min2":
		grouping, f.groupFrom = "min2", 5
	case given == true, given == "always":
		grouping, f.groupFrom = "always", 4
	case given != nil && !o.flag("useGrouping"):
		grouping, f.groupFrom = false, 1<<30
	default:
		f.groupFrom, _ = strconv.Atoi(f.get("group.from"))
	}
	o.resolve("useGrouping", grouping)
}
