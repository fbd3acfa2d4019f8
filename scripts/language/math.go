package language

import (
	"math"

	"github.com/dop251/goja"
)

// Go's powers and logarithms are off by up to several units in the last place, and that shows in printed
// results: 1.1 ** 12, or 10 ** 308. V8's are nearly always the nearest double, so these work in twice the precision.

// wide is the unrounded sum of two doubles.
type wide struct{ high, low float64 }

func exactSum(a, b float64) wide {
	sum := a + b
	fromB := sum - a
	return wide{sum, (a - (sum - fromB)) + (b - fromB)}
}

func (a wide) plus(b wide) wide {
	sum := exactSum(a.high, b.high)
	return exactSum(sum.high, sum.low+a.low+b.low)
}

func (a wide) times(b wide) wide {
	product := float64(a.high * b.high) // the conversion keeps the compiler from fusing it
	return exactSum(product, math.FMA(a.high, b.high, -product)+a.high*b.low+a.low*b.high)
}

func (a wide) over(b wide) wide {
	quotient := a.high / b.high
	return exactSum(quotient, a.plus(b.times(wide{-quotient, 0})).high/b.high)
}

// Each low part is what the double leaves out.
var (
	ln2  = wide{math.Ln2, 2.3190468138462996e-17}
	ln10 = wide{math.Ln10, -2.1707562233822494e-16}
)

// exp returns e to the x as a factor near 1 and a power of two.
func exp(x wide) (factor wide, twos int) {
	const halvings, terms = 6, 8
	whole := math.Round(x.high / math.Ln2)
	x = x.plus(ln2.times(wide{-whole, 0})).times(wide{1.0 / (1 << halvings), 0})
	// The terms after the second are too small to need the extra precision.
	tail := 0.0
	for n := terms; n > 2; n-- {
		tail = (1 + tail) * x.high / float64(n)
	}
	factor = x.times(x).times(exactSum(0.5, tail/2)).plus(x).plus(wide{1, 0})
	for range halvings {
		factor = factor.times(factor)
	}
	return factor, int(whole)
}

// log improves Go's logarithm of a positive number by a step of Newton's method.
func log(x float64) wide {
	guess := math.Log(x)
	factor, twos := exp(wide{-guess, 0})
	return wide{guess, 0}.plus(factor.times(wide{math.Ldexp(x, twos), 0}).plus(wide{-1, 0}))
}

// ordinary reports whether x is finite, and neither zero nor nearly so.
func ordinary(x float64) bool { return math.Abs(x) > 1e-300 && !math.IsInf(x, 0) }

func pow(x, y float64) float64 {
	rough := math.Pow(x, y)
	switch {
	case math.IsNaN(y), math.Abs(x) == 1 && math.IsInf(y, 0):
		return math.NaN()
	case !ordinary(rough), !ordinary(x), y == 0, y == 1, y == 2, y == 0.5, math.Abs(x) == 1, x == 2 && y == math.Trunc(y):
		return rough
	case y > 0 && y == math.Trunc(y) && x == math.Trunc(x) && math.Abs(rough) < 1<<53:
		return rough
	}
	factor, twos := exp(log(math.Abs(x)).times(wide{y, 0}))
	return math.Copysign(math.Ldexp(factor.high, twos), rough)
}

func (b builtins) installMath() {
	object := b.global("Math")
	b.replace(object, "pow", func(native) native {
		return func(c goja.FunctionCall) goja.Value {
			return b.rt.ToValue(pow(c.Argument(0).ToFloat(), c.Argument(1).ToFloat()))
		}
	})
	b.replace(object, "exp", b.unary(preciseExp))
	b.replace(object, "log2", b.unary(func(x float64) float64 { return logarithm(x, ln2, math.Log2) }))
	b.replace(object, "log10", b.unary(func(x float64) float64 { return logarithm(x, ln10, math.Log10) }))
}

func (b builtins) unary(function func(float64) float64) func(native) native {
	return func(native) native {
		return func(c goja.FunctionCall) goja.Value { return b.rt.ToValue(function(c.Argument(0).ToFloat())) }
	}
}

func preciseExp(x float64) float64 {
	if !ordinary(x) || math.Abs(x) >= 700 {
		return math.Exp(x)
	}
	factor, twos := exp(wide{x, 0})
	return math.Ldexp(factor.high, twos)
}

// logarithm takes the natural logarithm of the base, and Go's function for the special cases.
func logarithm(x float64, lnBase wide, rough func(float64) float64) float64 {
	if !ordinary(x) || x < 0 || x == 1 {
		return rough(x)
	}
	return log(x).over(lnBase).high
}
