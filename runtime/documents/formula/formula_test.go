package formula

import (
	"fmt"
	"testing"

	"mcp-agent/testdata/harness"
)

type table [][]Value

func (t table) Size() (rows, columns int) { return len(t), len(t[0]) }

func (t table) Value(row, column int) Value {
	if row > len(t) || column > len(t[0]) {
		return nil
	}
	return t[row-1][column-1]
}

func place() Place {
	sales := table{
		{"Area", "Sold", "Price", Unknown},
		{"East", 3.0, 12.5, nil},
		{"west", 2.0, 0.1, nil},
		{"East", nil, 4.0, true},
	}
	sheets := map[string]Sheet{"My 's": table{{0.2}}}
	return Place{Sheet: sales, Book: &Book{
		Sheet: func(name string) Sheet { return sheets[name] }, Names: map[string]string{"rate": `'My ''s'!$A$1`, "moving": "B1"}, Epoch: Epoch(false),
	}}
}

// known has the values that LibreOffice gives.
var known = map[string]string{
	"B2*C2+B3": "39.5", "-2^2": "4", "2^3^2": "64", "(1+2)*50%": "1.5", "7-2-1": "4", "B4": "0", "1/B4": "#DIV/0!", "C3+0.2=0.3": "true",
	`A2&" "&C2&B4`: "East 12.5", `A3="WEST"`: "true", `B4=""`: "true", "B2<>B3": "true", "B2<=B3": "false", "'My ''s'!A1*Rate": "0.04",
	"SUM(B:B,1)": "6", "SUM($B$2:C3)": "17.6", "AVERAGE(B1:B4)": "2.5", "MIN(C2:C4)": "0.1", "MAX(A1:A4)": "0", "MEDIAN(C2:C4)": "4",
	"PRODUCT(B2:B4)": "6", "COUNT(B1:C4)": "5", "COUNTA(A1:B4)": "7", "SUMPRODUCT(B2:B4,C2:C4)": "37.7",
	`SUMIF(A:A,"east",C:C)`: "16.5", `SUMIF(C2:C4,">1")`: "16.5", `COUNTIF(A2:A4,A2)`: "2", `AVERAGEIF(A2:A4,"<>west",C2:C4)`: "8.25",
	`SUMIFS(C2:C4,A2:A4,"East",B2:B4,">="&3)`: "12.5", `COUNTIFS(A2:A4,"East",C2:C4,"<5")`: "1", `AVERAGEIFS(C2:C4,A2:A4,"x")`: "#DIV/0!",
	`VLOOKUP("West",A2:C4,3,FALSE)`: "0.1", `VLOOKUP("x",A:C,2,0)`: "#N/A", `INDEX(C2:C4,MATCH("west",A2:A4,0))`: "0.1", "INDEX(A2:C2,3)": "12.5",
	`IF(B2>2,"many",1/0)`: "many", "IF(B4,1)": "false", `IFERROR(1/0,"none")`: "none", "AND(B2,D4)": "true", "OR(B2>5,NOT(D4))": "false",
	"ROUND(1.005,2)": "1.01", "ROUND(-250,-2)": "-300", "ROUNDUP(0.1+0.2,1)": "0.3", "ROUNDDOWN(-1.9,0)": "-1", "INT(-1.5)": "-2",
	"MOD(-7,3)": "2", "ABS(-2)+SQRT(9)+POWER(2,3)": "13", "DATE(2025,13,2)": "46024", "YEAR(46024)&MONTH(46024)&DAY(46024)": "202612",
	`CONCATENATE(UPPER(A3),LEN("茶叶"))`: "WEST2", `LEFT(A2,2)&RIGHT(LOWER("AB"))`: "Eab",
}

func TestEverydayFormulas(t *testing.T) {
	for written, want := range known {
		value := Evaluate(written, place())
		if number, ok := value.(float64); ok {
			value = Digits(number)
		}
		if got := fmt.Sprint(value); got != want {
			t.Errorf("%s: got %q, want %q", written, got, want)
		}
	}
}

func TestDoubtGivesNoValue(t *testing.T) {
	for _, written := range []string{
		"NOSUCH(1)", "TODAY()", "IFERROR(NOSUCH(1),0)", "IFERROR(1/0+D1,0)", "SUM(B1:D2)", "COUNTA(D:D)", `"1,5"+1`, "B2:B3*2", "SUM(B2:B3*2)", "{1,2}", "B2 B3",
		"Other!A1", "Table[x]", "moving", `COUNTIF(A:A,"E*")`, `COUNTIF(A2:A9,"<>East")`, `COUNTIF(B:B,">1/2/2026")`, `VLOOKUP("East",A2:C4,2)`,
		"SUMIF(A2:A4,A2,C2)", "IF(1,,2)", "SQRT(-1)", "1+", "(1", "",
	} {
		if got := Evaluate(written, place()); got != Unknown {
			t.Errorf("%s: got %v", written, got)
		}
	}
}

func TestSharedFormulaMovesItsRelativeReferences(t *testing.T) {
	moved := place()
	moved.Down, moved.Right = 1, 1
	if got := Evaluate(`B2&" "&$B2&" "&B$2&" "&$B$2&" "&SUM(A:A)`, moved); got != "0.1 2 12.5 3 5" {
		t.Errorf("got %v", got)
	}
}

func FuzzEvaluate(f *testing.F) {
	harness.Seed(f, `IF(SUMIFS(C2:C4,A2:A4,"East",B2:B4,">="&3)>-2^2%,INDEX($A$2:C4,MATCH("x",A:A,0),2),'My ''s'!A1&LEFT(rate,2))`, `ROUND(VLOOKUP(A2,A2:C4,3,0),DAY(DATE(2026,1,2)))`)
	f.Fuzz(func(t *testing.T, written []byte) {
		if value := Evaluate(string(written), place()); kind(value) == 0 {
			if _, failed := value.(Error); !failed {
				t.Errorf("the value is a %T", value)
			}
		}
	})
}
