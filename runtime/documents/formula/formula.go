// Package formula works out the everyday formulas of a spreadsheet, for files that were saved without their values.
// Spreadsheet programs save the values; libraries such as openpyxl do not.
//
// It gives Unknown rather than a result that may be wrong. excelize knows many more functions, but its init would add
// a third to the start of every process.
package formula

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/efp"
)

// Sheet gives formulas their cells. Rows and columns count from 1.
type Sheet interface {
	Value(row, column int) Value
	// Size returns the last row and the last column that have a cell.
	Size() (rows, columns int)
}

// Book is what all the formulas of a workbook share.
type Book struct {
	// Sheet returns one by its name, or nil.
	Sheet func(name string) Sheet
	// Names has the formulas of the defined names, which are in lower case.
	Names map[string]string
	Epoch time.Time
}

// Place is where a formula stands.
type Place struct {
	*Book
	Sheet Sheet
	// Down and Right are how far it is from the cell that it was written for, if it shares that cell's formula.
	Down, Right int
}

// Evaluate returns a formula's value, which is never nil.
func Evaluate(written string, place Place) Value {
	if value := single((&evaluation{Place: place}).run(written)); value != nil {
		return value
	}
	return 0.0
}

// evaluation parses one formula, and works it out on the way.
type evaluation struct {
	Place
	tokens []efp.Token
}

func (e *evaluation) run(written string) Value {
	parser := efp.ExcelParser()
	e.tokens = parser.Parse(strings.TrimPrefix(written, "="))
	return attempt(func() Value {
		value := e.infix(0)
		require(len(e.tokens) == 0)
		return value
	})
}

// take passes the next token, if it is of this type and, for a bracket, subtype.
func (e *evaluation) take(kind, subtype string) (token efp.Token, taken bool) {
	if len(e.tokens) == 0 || e.tokens[0].TType != kind || subtype != "" && e.tokens[0].TSubType != subtype {
		return token, false
	}
	token, e.tokens = e.tokens[0], e.tokens[1:]
	return token, true
}

func (e *evaluation) skip(kind, subtype string) bool {
	_, taken := e.take(kind, subtype)
	return taken
}

// precedence lists the operators from the loosest.
var precedence = [...][]string{{"=", "<>", "<", ">", "<=", ">="}, {"&"}, {"+", "-"}, {"*", "/"}, {"^"}}

func (e *evaluation) infix(level int) Value {
	if level == len(precedence) {
		return e.signed()
	}
	left := e.infix(level + 1)
	for len(e.tokens) > 0 && slices.Contains(precedence[level], e.tokens[0].TValue) {
		operator, taken := e.take(efp.TokenTypeOperatorInfix, "")
		require(taken)
		right := e.infix(level + 1)
		left = operate(left, operator.TValue, right)
	}
	return left
}

func (e *evaluation) signed() Value {
	if sign, taken := e.take(efp.TokenTypeOperatorPrefix, ""); taken {
		return operate(0.0, sign.TValue, e.signed())
	}
	value := e.operand()
	for e.skip(efp.TokenTypeOperatorPostfix, "") {
		value = operate(value, "/", 100.0)
	}
	return value
}

func (e *evaluation) operand() Value {
	if e.skip(efp.TokenTypeSubexpression, efp.TokenSubTypeStart) {
		value := e.infix(0)
		require(e.skip(efp.TokenTypeSubexpression, efp.TokenSubTypeStop))
		return value
	}
	if name, taken := e.take(efp.TokenTypeFunction, efp.TokenSubTypeStart); taken {
		var args []Value
		for !e.skip(efp.TokenTypeFunction, efp.TokenSubTypeStop) {
			require(args == nil || e.skip(efp.TokenTypeArgument, ""))
			args = append(args, e.infix(0))
		}
		return attempt(func() Value { return e.call(strings.TrimPrefix(strings.ToUpper(name.TValue), "_XLFN."), args) })
	}
	token, taken := e.take(efp.TokenTypeOperand, "")
	require(taken)
	switch token.TSubType {
	case efp.TokenSubTypeNumber:
		value, err := strconv.ParseFloat(token.TValue, 64)
		require(err == nil)
		return value
	case efp.TokenSubTypeLogical:
		return strings.EqualFold(token.TValue, "TRUE")
	case efp.TokenSubTypeError:
		return Error(token.TValue)
	case efp.TokenSubTypeRange:
		return e.reference(token.TValue)
	}
	return token.TValue
}

func operate(left Value, operator string, right Value) Value {
	return attempt(func() Value {
		require(single(left) != Unknown && single(right) != Unknown)
		switch operator {
		case "&":
			return join([]Value{left, right})
		case "+":
			return number(left) + number(right)
		case "-":
			return number(left) - number(right)
		case "*":
			return number(left) * number(right)
		case "/":
			return divide(number(left), number(right))
		case "^":
			return math.Pow(number(left), number(right))
		}
		return holds(compare(left, right), operator)
	})
}

func divide(dividend, divisor float64) Value {
	if divisor == 0 {
		return divisionByZero
	}
	return dividend / divisor
}

func join(operands []Value) string {
	const longest = 4 * 32767 // a cell's characters, in UTF-8
	var joined strings.Builder
	for _, operand := range operands {
		joined.WriteString(text(operand))
		require(joined.Len() <= longest)
	}
	return joined.String()
}
