package formula

import (
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// cellsOf gives the arguments' values, with those of each area's cells.
func cellsOf(args []Value) iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for _, arg := range args {
			cells, isArea := arg.(area)
			if !isArea && !yield(arg) {
				return
			}
			if !isArea {
				continue
			}
			for row, column := range places([]area{cells}) {
				if !yield(cells.at(row, column)) {
					return
				}
			}
		}
	}
}

// places gives the rows and columns, from 0, at which any of some areas of one shape may have a cell.
func places(areas []area) iter.Seq2[int, int] {
	var rows, columns int
	for _, a := range areas {
		require(a.bottom-a.top == areas[0].bottom-areas[0].top && a.right-a.left == areas[0].right-areas[0].left)
		usedRows, usedColumns := a.used()
		rows, columns = max(rows, usedRows), max(columns, usedColumns)
	}
	return func(yield func(int, int) bool) {
		for i := 0; i < rows*columns && yield(i/columns, i%columns); i++ {
		}
	}
}

// numbers leaves out an area's text, truth values and empty cells.
func numbers(args []Value) (found []float64) {
	for _, arg := range args {
		if _, isArea := arg.(area); !isArea {
			found = append(found, number(arg))
			continue
		}
		for value := range cellsOf([]Value{arg}) {
			if _, failed := value.(Error); failed {
				require(false) // which error comes out, if any, depends on the function
			}
			if value, ok := value.(float64); ok {
				found = append(found, value)
			}
		}
	}
	return found
}

func aggregate(name string, values []float64) Value {
	sum, product := 0.0, 1.0
	for _, value := range values {
		sum, product = sum+value, product*value
	}
	switch {
	case name == "SUM":
		return sum
	case name == "COUNT":
		return float64(len(values))
	case name == "AVERAGE":
		return divide(sum, float64(len(values)))
	case name == "MEDIAN":
		require(values != nil)
		slices.Sort(values)
		return (values[len(values)/2] + values[(len(values)-1)/2]) / 2
	case values == nil:
		return 0.0
	case name == "MIN":
		return slices.Min(values)
	case name == "MAX":
		return slices.Max(values)
	}
	return product
}

func sumProduct(args []Value) Value {
	var areas []area
	for _, arg := range args {
		areas = append(areas, asArea(arg))
	}
	sum := 0.0
	for row, column := range places(areas) {
		product := 1.0
		for _, cells := range areas {
			factor, _ := plain(cells.at(row, column)).(float64) // anything else counts as 0
			product *= factor
		}
		sum += product
	}
	return sum
}

func aggregateIf(name string, args []Value) Value {
	operation, several := strings.CutSuffix(name, "IFS")
	operation = strings.TrimSuffix(operation, "IF")
	source, pairs := args[0], args
	switch {
	case operation != "COUNT" && several:
		pairs = args[1:]
	case operation != "COUNT" && len(args) == 3:
		source, pairs = args[2], args[:2]
	}
	require(len(pairs) == 2 || several && len(pairs) > 0 && len(pairs)%2 == 0)
	areas := []area{asArea(source)}
	var tests []func(Value) bool
	for pair := range slices.Chunk(pairs, 2) {
		areas, tests = append(areas, asArea(pair[0])), append(tests, criterion(plain(pair[1])))
	}
	// The empty cells beyond a sheet's end are not visited.
	require(operation != "COUNT" || slices.ContainsFunc(tests, func(test func(Value) bool) bool { return !test(nil) }))
	var values []float64
	for row, column := range places(areas) {
		passes := true
		for i, test := range tests {
			passes = passes && test(areas[i+1].at(row, column))
		}
		if passes && operation == "COUNT" {
			values = append(values, 1)
		} else if passes {
			if value, ok := plain(areas[0].at(row, column)).(float64); ok {
				values = append(values, value)
			}
		}
	}
	return aggregate(operation, values)
}

// criterion reads one such as 5, "East" or ">=100". It takes no wildcards, and no text that may be a date or an amount.
func criterion(wanted Value) func(Value) bool {
	operator := "="
	if written, ok := wanted.(string); ok {
		rest := strings.TrimLeft(written, "<>=")
		if rest != written {
			operator = strings.TrimSuffix(written, rest)
		}
		require(slices.Contains(precedence[0], operator) && !strings.ContainsAny(rest, "*?~"))
		if value, err := strconv.ParseFloat(rest, 64); err == nil && strings.ContainsFunc(rest, unicode.IsDigit) {
			wanted = value
		} else {
			require(strings.ContainsFunc(rest, unicode.IsLetter) && !strings.EqualFold(rest, "true") && !strings.EqualFold(rest, "false"))
			wanted = rest
		}
	}
	require(wanted != nil)
	return func(value Value) bool {
		require(value != Unknown)
		if written, ok := value.(string); ok && kind(wanted) == kind(0.0) {
			_, err := strconv.ParseFloat(written, 64)
			require(err != nil) // programs differ on a number that is stored as text
		}
		if kind(value) != kind(wanted) {
			return operator == "<>"
		}
		return holds(compare(value, wanted), operator)
	}
}

// lookUp finds only exact matches.
func lookUp(name string, args []Value) Value {
	if name == "INDEX" {
		require(len(args) == 2 || len(args) == 3)
		cells, row, column := asArea(args[0]), integer(args[1]), integer(append(args, 1.0)[2])
		if len(args) == 2 && cells.top == cells.bottom {
			row, column = 1, row
		} else {
			require(len(args) == 3 || cells.left == cells.right)
		}
		require(row >= 1 && column >= 1 && cells.top+row-1 <= cells.bottom && cells.left+column-1 <= cells.right)
		return area{cells.sheet, cells.top + row - 1, cells.left + column - 1, cells.top + row - 1, cells.left + column - 1}
	}
	require(len(args) == map[string]int{"MATCH": 3, "VLOOKUP": 4}[name] && number(args[len(args)-1]) == 0)
	wanted, table := plain(args[0]), asArea(args[1])
	require(wanted != nil && !strings.ContainsAny(text(wanted), "*?~"))
	keys := table
	if name == "VLOOKUP" {
		keys.right = keys.left
	}
	require(keys.left == keys.right || keys.top == keys.bottom)
	for row, column := range places([]area{keys}) {
		key := keys.at(row, column)
		if require(key != Unknown); kind(key) != kind(wanted) || compare(key, wanted) != 0 {
			continue
		}
		if name == "MATCH" {
			return float64(row + column + 1)
		}
		return lookUp("INDEX", []Value{table, float64(row + 1), args[2]})
	}
	return notAvailable
}
