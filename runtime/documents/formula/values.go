package formula

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"
)

// Value is a cell's: a float64, a string, a bool, an Error, or nil if the cell is empty.
type Value = any

// Error is one such as #DIV/0!.
type Error string

// Unknown is the value of a formula that this package cannot be sure of, and of any that depends on one.
const Unknown Error = ""

const (
	divisionByZero Error = "#DIV/0!"
	notAvailable   Error = "#N/A"
)

// Digits writes a number with the 15 digits that a spreadsheet keeps.
func Digits(number float64) string {
	if size := math.Abs(number); size != 0 && (size < 1e-9 || size >= 1e21) {
		return strconv.FormatFloat(number, 'G', 15, 64)
	}
	return strconv.FormatFloat(trimmed(number)+0, 'f', -1, 64) // adding 0 drops the sign of -0
}

// trimmed drops the noise of binary arithmetic, so that 0.1+0.2 is 0.3.
func trimmed(number float64) float64 {
	if number == math.Trunc(number) {
		return number
	}
	number, _ = strconv.ParseFloat(strconv.FormatFloat(number, 'e', 14, 64), 64)
	return number
}

// Round rounds a half away from zero, as it stands in decimal.
func Round(number float64, places int) float64 { return roundBy(math.Round, number, places) }

func roundBy(round func(float64) float64, number float64, places int) float64 {
	scale := math.Pow10(places)
	return round(trimmed(number*scale)) / scale
}

// Epoch is day 0 of a workbook's dates, for all but the first two months of 1900.
func Epoch(from1904 bool) time.Time {
	if from1904 {
		return time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	return time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
}

// Days returns a time as a workbook stores it.
func Days(t, epoch time.Time) float64 { return float64(t.Unix()-epoch.Unix()) / (24 * 60 * 60) }

// stop ends the working out of one operator or function, whose value is then the error. attempt catches it.
type stop struct{ Error }

func attempt(work func() Value) (value Value) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case stop:
			value = cause.Error
		default:
			panic(cause)
		}
	}()
	value = work()
	if number, ok := value.(float64); ok && (math.IsNaN(number) || math.IsInf(number, 0)) {
		return Unknown
	}
	return value
}

// require stops at a case whose result in a spreadsheet this package does not know.
func require(known bool) {
	if !known {
		panic(stop{Unknown})
	}
}

// single returns the value of an operand, which may be a reference to one cell. It passes on an error as a value.
func single(operand Value) Value {
	cells, ok := operand.(area)
	switch {
	case !ok:
		return operand
	case cells.top != cells.bottom || cells.left != cells.right:
		return Unknown
	}
	return cells.at(0, 0)
}

// plain is single that stops at an error.
func plain(operand Value) Value {
	value := single(operand)
	if failure, ok := value.(Error); ok {
		panic(stop{failure})
	}
	return value
}

// number takes no text, since what text counts as a number or a date depends on the reader's country.
func number(operand Value) float64 {
	switch value := plain(operand).(type) {
	case float64:
		return value
	case bool:
		if value {
			return 1
		}
	case string:
		require(false)
	}
	return 0
}

func integer(operand Value) int {
	value := number(operand)
	require(math.Abs(value) < math.MaxInt32)
	return int(value)
}

func text(operand Value) string {
	switch value := plain(operand).(type) {
	case string:
		return value
	case float64:
		return Digits(value)
	case bool:
		return strings.ToUpper(strconv.FormatBool(value))
	}
	return ""
}

// kind orders the types as a spreadsheet does.
func kind(value Value) int {
	switch value.(type) {
	case float64:
		return 1
	case string:
		return 2
	case bool:
		return 3
	}
	return 0
}

// compare ignores case, and takes an empty cell for the zero of the other's type.
func compare(a, b Value) int {
	a, b = plain(a), plain(b)
	switch {
	case a != nil && b != nil && kind(a) != kind(b):
		return cmp.Compare(kind(a), kind(b))
	case kind(a) == kind("") || kind(b) == kind(""):
		return strings.Compare(strings.ToLower(text(a)), strings.ToLower(text(b)))
	}
	return cmp.Compare(trimmed(number(a)), trimmed(number(b)))
}

// holds reports whether an order, as compare gives it, satisfies an operator such as <=.
func holds(order int, operator string) bool {
	return strings.Contains(operator, []string{"<", "=", ">"}[order+1])
}
