package office

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/nfp"

	"mcp-agent/runtime/documents/formula"
)

// numberFormat shows a number. Dates and times are always ISO's, since 01/02/24 means different days in different
// countries. Where a format is not one for an amount, such as a fraction's, the number comes with all its digits.
type numberFormat struct {
	// layout is that of a date or a time of day.
	layout   string
	duration bool
	// amount is the format's first section. Negative numbers take it too, since theirs may tell the sign by colour alone.
	amount *amountFormat
}

// builtinCode returns one of the formats that a file names by number alone, or one that reads the same here.
func builtinCode(id int) string {
	switch {
	case id >= 14 && id <= 17, id >= 27 && id <= 31, id == 36, id >= 50 && id <= 54, id == 57, id == 58:
		return "yyyy"
	case id >= 18 && id <= 21, id >= 32 && id <= 35, id == 45, id == 47, id == 55, id == 56:
		return "h:mm"
	}
	return map[int]string{
		1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 22: "yyyy h:mm", 46: "[h]",
		37: "#,##0", 38: "#,##0", 39: "#,##0.00", 40: "#,##0.00",
	}[id]
}

func parseFormat(code string) (f numberFormat) {
	parser := nfp.NumberFormatParser()
	sections := parser.Parse(code)
	var letters strings.Builder
	for _, section := range sections {
		for _, token := range section.Items {
			if f.duration = f.duration || token.TType == nfp.TokenTypeElapsedDateTimes; token.TType == nfp.TokenTypeDateTimes {
				letters.WriteString(strings.ToLower(token.TValue))
			}
		}
	}
	hasTime := strings.ContainsAny(letters.String(), "hs")
	switch hasDate := strings.ContainsAny(letters.String(), "yd") || letters.Len() > 0 && !hasTime; {
	case hasDate && hasTime:
		f.layout = time.DateTime
	case hasDate:
		f.layout = time.DateOnly
	case hasTime:
		f.layout = time.TimeOnly
	}
	if len(sections) > 0 {
		if amount, ok := parseAmount(sections[0].Items); ok {
			f.amount = &amount
		}
	}
	return f
}

func (f numberFormat) show(number float64, epoch time.Time) string {
	const day, lastDay = 24 * 60 * 60, 2958465
	if seconds := int64(math.Round(number * day)); number >= 0 && number <= lastDay {
		if f.duration {
			return fmt.Sprintf("%d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
		}
		if f.layout != "" {
			if epoch.Year() < 1900 && number >= 1 && number < 60 { // spreadsheets have a 29 February 1900
				seconds += day
			}
			return time.Unix(epoch.Unix()+seconds, 0).UTC().Format(f.layout)
		}
	}
	switch {
	case f.amount == nil || math.Abs(number) >= 1e15:
		return formula.Digits(number)
	case number < 0:
		return "-" + f.amount.show(-number)
	}
	return f.amount.show(number)
}

// amountFormat is one such as "$"#,##0.00 or 0.0%.
type amountFormat struct {
	before, after string
	// digits and decimals are the fewest before and after the point.
	digits, decimals, mostDecimals int
	grouped, percent               bool
}

func parseAmount(tokens []nfp.Token) (f amountFormat, ok bool) {
	var literal strings.Builder
	var pastPoint, dangling bool // a comma that no digit follows divides by a thousand
	for _, token := range tokens {
		switch token.TType {
		case nfp.TokenTypeColor, nfp.TokenTypeAlignment, nfp.TokenTypeRepeatsChar:
		case nfp.TokenTypeLiteral, nfp.TokenTypePercent:
			literal.WriteString(token.TValue)
			f.percent = f.percent || token.TType == nfp.TokenTypePercent
		case nfp.TokenTypeCurrencyLanguage:
			if len(token.Parts) > 0 && token.Parts[0].Token.TType == nfp.TokenSubTypeCurrencyString {
				literal.WriteString(token.Parts[0].Token.TValue)
			}
		case nfp.TokenTypeThousandsSeparator:
			f.grouped, dangling = true, true
		case nfp.TokenTypeDecimalPoint:
			pastPoint = true
		case nfp.TokenTypeZeroPlaceHolder, nfp.TokenTypeHashPlaceHolder:
			if ok && literal.Len() > 0 { // as in a telephone number's
				return f, false
			}
			f.before, ok, dangling = f.before+literal.String(), true, false
			literal.Reset()
			if zeros := strings.Count(token.TValue, "0"); pastPoint {
				f.decimals, f.mostDecimals = f.decimals+zeros, f.mostDecimals+len(token.TValue)
			} else {
				f.digits += zeros
			}
		default:
			return f, false
		}
	}
	f.after = literal.String()
	return f, ok && !dangling && f.mostDecimals <= 15
}

func (f amountFormat) show(number float64) string {
	if f.percent {
		number *= 100
	}
	whole, decimals, _ := strings.Cut(strconv.FormatFloat(formula.Round(number, f.mostDecimals), 'f', f.mostDecimals, 64), ".")
	whole = strings.Repeat("0", max(f.digits-len(whole), 0)) + whole
	for at := len(whole) - 3; f.grouped && at > 0; at -= 3 {
		whole = whole[:at] + "," + whole[at:]
	}
	if decimals = decimals[:max(len(strings.TrimRight(decimals, "0")), f.decimals)]; decimals != "" {
		whole += "." + decimals
	}
	return strings.TrimSpace(f.before + whole + f.after)
}
