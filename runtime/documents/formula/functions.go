package formula

import (
	"math"
	"slices"
	"strings"
	"time"
)

// call gives Unknown for a function that it lacks, or that has other arguments than it expects.
func (e *evaluation) call(name string, args []Value) Value {
	require(len(args) > 0)
	switch name {
	case "SUM", "AVERAGE", "MIN", "MAX", "MEDIAN", "PRODUCT", "COUNT":
		return aggregate(name, numbers(args))
	case "SUMIF", "AVERAGEIF", "COUNTIF", "SUMIFS", "AVERAGEIFS", "COUNTIFS":
		return aggregateIf(name, args)
	case "SUMPRODUCT":
		return sumProduct(args)
	case "COUNTA":
		count := 0.0
		for value := range cellsOf(args) {
			if require(value != Unknown); value != nil {
				count++
			}
		}
		return count
	case "VLOOKUP", "MATCH", "INDEX":
		return lookUp(name, args)
	case "IF", "IFERROR", "AND", "OR", "NOT":
		return decide(name, args)
	case "DATE", "YEAR", "MONTH", "DAY":
		return calendar(name, args, e.Epoch)
	case "CONCAT", "CONCATENATE":
		return join(args)
	case "LEN", "UPPER", "LOWER", "LEFT", "RIGHT":
		return onText(name, args)
	}
	return arithmetic(name, args)
}

func arithmetic(name string, args []Value) Value {
	require(len(args) <= 2 && (len(args) == 1) == slices.Contains([]string{"ABS", "INT", "SQRT"}, name))
	switch name {
	case "ABS":
		return math.Abs(number(args[0]))
	case "INT":
		return math.Floor(trimmed(number(args[0])))
	case "SQRT":
		return math.Sqrt(number(args[0]))
	case "POWER":
		return math.Pow(number(args[0]), number(args[1]))
	case "MOD":
		return number(args[0]) - number(args[1])*math.Floor(trimmed(number(args[0])/number(args[1])))
	case "ROUND":
		return Round(number(args[0]), integer(args[1]))
	case "ROUNDDOWN":
		return roundBy(math.Trunc, number(args[0]), integer(args[1]))
	case "ROUNDUP":
		return roundBy(func(x float64) float64 { return math.Copysign(math.Ceil(math.Abs(x)), x) }, number(args[0]), integer(args[1]))
	}
	return Unknown
}

func decide(name string, args []Value) Value {
	switch {
	case name == "IF" && (len(args) == 2 || len(args) == 3):
		if number(args[0]) != 0 {
			return args[1]
		}
		return append(args, false)[2]
	case name == "IFERROR" && len(args) == 2:
		if failure, failed := single(args[0]).(Error); failed && failure != Unknown {
			return args[1]
		}
		return single(args[0])
	case name == "NOT" && len(args) == 1:
		return number(args[0]) == 0
	case name == "AND" || name == "OR":
		yes := 0
		for _, arg := range args {
			if require(plain(arg) != nil); number(arg) != 0 {
				yes++
			}
		}
		return yes == len(args) || name == "OR" && yes > 0
	}
	return Unknown
}

func calendar(name string, args []Value, epoch time.Time) Value {
	const firstTrueDay = 61 // spreadsheets have a 29 February 1900
	if name == "DATE" {
		require(len(args) == 3 && number(args[0]) > 1904)
		return Days(time.Date(integer(args[0]), time.Month(integer(args[1])), integer(args[2]), 0, 0, 0, 0, time.UTC), epoch)
	}
	require(len(args) == 1 && number(args[0]) >= firstTrueDay)
	year, month, day := epoch.AddDate(0, 0, integer(args[0])).Date()
	return float64(map[string]int{"YEAR": year, "MONTH": int(month), "DAY": day}[name])
}

func onText(name string, args []Value) Value {
	whole := text(args[0])
	letters := []rune(whole)
	switch name {
	case "LEN":
		return float64(len(letters))
	case "UPPER":
		return strings.ToUpper(whole)
	case "LOWER":
		return strings.ToLower(whole)
	}
	count := min(integer(append(args, 1.0)[1]), len(letters))
	if require(count >= 0); name == "LEFT" {
		return string(letters[:count])
	}
	return string(letters[len(letters)-count:])
}
