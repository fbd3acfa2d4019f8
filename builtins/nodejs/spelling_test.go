package nodejs_test

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// Each script has one space between any two tokens, and none inside one. Its result is Node's.
var spacedScripts = [][2]string{
	{`[ { k : 1 , n : 'a' } , { k : 1 , n : 'b' } ] . sort ( ( x , y ) => - 1 * ( x . k - y . k ) ) . map ( x => x . n ) . join ( )`, "a,b"},
	{`const { pow } = Math ; let n = 10 ; n **= 308 ; [ pow ( 10 , 308 ) , Math . pow ( 10 , 308 ) , n ] . join ( )`, "1e+308,1e+308,1e+308"},
	{`class Q extends Array { constructor ( n ) { super ( ) ; this . push ( n . length ) } } new Q ( 'ab' ) . shift ( )`, "2"},
	{`new RegExp ( 'a/b' ) . source + 'a😀b' . replace ( /[\uD800-\uDBFF][\uDC00-\uDFFF]/g , '*' )`, `a\/ba*b`},
	{`new Date ( '2026-03-05t14:30:00z' ) . toISOString ( )`, "2026-03-05T14:30:00.000Z"},
	{`class Date { constructor ( ... args ) { this . n = args . length } } new Date ( 1 , 2 ) . n`, "2"},
	{`async function * none ( ) { } class A { } require ( 'util' ) . format ( await none ( ) . next ( ) , none , A , function f ( ) { } )`,
		"{ value: undefined, done: true } [AsyncGeneratorFunction: none] [class A] [Function: f]"},
	{`let j = 4 ; const o = { import ( x ) { return x } , export : 1 } ; j ++ / 2 + o . import ( 'import("a")' )`, `2import("a")`},
	{`import path , { sep as s , } from 'path/posix' ; import * as os from 'os' ; export const { a } = { a : 1 } ; export { s as t } ; ` +
		`export default class { } const later = await import ( 'path/posix' ) ; return [ s , later . sep , path . sep , typeof os . EOL , typeof import . meta . url ] . join ( )`,
		"/,/,/,string,string"},
	{`import type { T } from 'none' ; import { sep } from 'path/posix' ; enum E { A = 7 } const n : T = E . A ; if ( ! n ) return ; return sep + await n`, "/7"},
	{`const seen = [ ] ; Promise . resolve ( ) . then ( ( ) => seen . push ( 'promise' ) ) ; process [ 'next' + 'Tick' ] ( ( ) => seen . push ( 'tick' ) ) ; await 0 ; seen . join ( )`, "tick,promise"},
	{`const o = { a : { } } , said = [ ] ; for ( const f of [ ( ) => o . a . run ( ) , ( ) => new o . a ( ) , ( ) => [ ... o . a ] , ( ) => { const { x } = o . a . b } ] ) ` +
		`try { f ( ) } catch ( e ) { said . push ( e . message ) } said . join ( )`,
		"o.a.run is not a function,o.a is not a constructor,o.a is not iterable,Cannot destructure property 'x' of 'o.a.b' as it is undefined."},
	{`if ( true ) { function f ( ) { return 1 } } let n = '5' ; n ++ ; f ( ) + new Set ( [ 6 , n ] ) . size`, "2"},
}

// remarks look like code, or like the start of something that they do not end.
var remarks = []string{
	"", ".sort( .shift( Math.pow RegExp( .source Date nextTick eval(", "async function* yield", "import('a') import.meta", "import a from 'a'",
	"export default {", "export const", "return __asyncGenerator(", "'", `"`, "`${", "/", "})", "\\", "中😀", "# sourceMappingURL=/none",
}

// punctuation needs no space beside it.
var punctuation = strings.Fields("( ) [ ] { } , ;")

// gap draws spaces and comments for between two tokens.
func gap(t *rapid.T, before, after string) string {
	remark := rapid.SampledFrom(remarks).Draw(t, "remark")
	gaps := []string{" ", "\t\u00a0 ", " /* " + remark + " */ "}
	if slices.Contains(punctuation, before) || slices.Contains(punctuation, after) {
		gaps = append(gaps, "", "/*"+remark+" */")
	}
	// In these places a line end has a meaning.
	if !slices.Contains([]string{"return", "async", "type", "enum"}, before) && after != "=>" && after != "++" {
		gaps = append(gaps, "\n", "\r\n", " //"+remark+"\n", " /*\n"+remark+"\n*/ ")
	}
	return rapid.SampledFrom(gaps).Draw(t, "gap")
}

func TestCommentsAndSpacingNeverChangeAResult(t *testing.T) {
	hub := newHub(t)
	for _, script := range spacedScripts {
		tokens, want := strings.Fields(script[0]), script[1]
		respell := rapid.Custom(func(t *rapid.T) string {
			var code strings.Builder
			before := ";"
			for _, token := range append(tokens, ";") {
				code.WriteString(gap(t, before, token) + token)
				before = token
			}
			return code.String()
		})
		for seed := range 40 {
			code := respell.Example(seed)
			if got := run(t.Context(), hub, code, 0); got != want {
				t.Errorf("got %q, want %q, from:\n%s", got, want, code)
				break
			}
		}
	}
}

func TestWhatCannotRunIsNamedWithItsLine(t *testing.T) {
	hub := newHub(t)
	for code, want := range map[string][]string{
		"/(a)/.test('a')\nRegExp.$1":                              {"RegExp.$1", "not available", "match or exec", "line 2"},
		"RegExp.lastMatch":                                        {"RegExp.lastMatch", "not available"},
		"if (true) {\nimport os from 'os'\n}":                     {"SyntaxError", "line 2"},
		"import {\nsep\n} from 'path'\nexport default\nsep.a.b":   {"reading 'b'", "line 5"},
		"import 'os'\nconst a: any = 1\nif (!a) return\na . b ()": {"a.b is not a function", "line 4"},
		"import 'os'\nconst a: any = return":                      {`Unexpected "return"`, "line 2"},
		"}); (function () {":                                      {"SyntaxError", "line 1"},
	} {
		got := run(t.Context(), hub, code, 0)
		for _, part := range want {
			if !strings.Contains(got, part) {
				t.Errorf("%q gave %q, which lacks %q", code, got, part)
			}
		}
	}
}
