package language

import (
	"slices"

	"github.com/dop251/goja"
)

// timSort is a stable sort that makes the same comparisons as V8's, in the same order. Any stable sort would agree
// with V8 under a consistent comparator, but one that meets NaN is not consistent, and rows often lack a value.
func timSort(items []goja.Value, less func(x, y goja.Value) bool) {
	s := sorter{less: less, minGallop: gallopWins}
	minRun, odd := len(items), 0
	for ; minRun >= 64; minRun >>= 1 {
		odd |= minRun & 1
	}
	for rest := items; len(rest) > 0; {
		sorted := s.leadingRun(rest)
		run := rest[:max(sorted, min(minRun+odd, len(rest)))]
		s.insertionSort(run, sorted)
		s.runs, rest = append(s.runs, run), rest[len(run):]
		for s.unbalanced(len(s.runs)-1) || s.unbalanced(len(s.runs)-2) {
			s.mergeLast()
		}
	}
	for len(s.runs) > 1 {
		s.mergeLast()
	}
}

// gallopWins is how many items in a row one run must supply for a search to pay.
const gallopWins = 7

type sorter struct {
	less      func(x, y goja.Value) bool
	runs      [][]goja.Value // sorted, and adjacent in the array
	spare     []goja.Value
	minGallop int
}

// leadingRun returns how many items at the start are in order. It reverses a strictly descending run.
func (s *sorter) leadingRun(items []goja.Value) int {
	if len(items) < 2 {
		return len(items)
	}
	descending, n := s.less(items[1], items[0]), 2
	for n < len(items) && s.less(items[n], items[n-1]) == descending {
		n++
	}
	if descending {
		slices.Reverse(items[:n])
	}
	return n
}

func (s *sorter) insertionSort(items []goja.Value, sorted int) {
	for i := sorted; i < len(items); i++ {
		item := items[i]
		at := bisect(items, 0, i, func(other goja.Value) bool { return !s.less(item, other) })
		copy(items[at+1:], items[at:i])
		items[at] = item
	}
}

// unbalanced reports whether run n is too long for those before it, whose lengths must fall as Fibonacci's numbers do.
func (s *sorter) unbalanced(n int) bool {
	if n >= 2 && len(s.runs[n-2]) <= len(s.runs[n-1])+len(s.runs[n]) {
		return true
	}
	return n >= 1 && n == len(s.runs)-1 && len(s.runs[n-1]) <= len(s.runs[n])
}

// mergeLast merges the last run but one with its shorter neighbour.
func (s *sorter) mergeLast() {
	n := len(s.runs) - 2
	if n > 0 && len(s.runs[n-1]) < len(s.runs[n+1]) {
		n--
	}
	a, b := s.runs[n], s.runs[n+1]
	s.runs = slices.Replace(s.runs, n, n+2, a[:len(a)+len(b)])
	// The start of a and the end of b may be in place already.
	if a = a[s.after(b[0], a, 0):]; len(a) == 0 {
		return
	}
	if b = b[:s.before(a[len(a)-1], b, len(b)-1)]; len(b) > 0 {
		s.merge(a, b)
	}
}

// merge copies the shorter of two adjacent runs aside, and fills the array from that run's end of it.
func (s *sorter) merge(a, b []goja.Value) {
	m := &merger{out: a[:len(a)+len(b)], backward: len(a) > len(b)}
	held, other := &a, &b
	if m.backward {
		held, other = other, held
	}
	s.spare = append(s.spare[:0], *held...)
	*held = s.spare
	// move reports whether there is more to compare: the held run's last item is known to come last.
	move := func(run *[]goja.Value, n int) bool {
		m.move(run, n)
		return len(*other) > 0 && len(*held) > 1
	}
	for more := move(other, 1); more; {
		var winner *[]goja.Value
		for wins := 0; more && wins < s.minGallop; wins++ {
			next := held
			if s.less(b[m.edge(b)], a[m.edge(a)]) {
				next = other
			}
			if next != winner {
				winner, wins = next, 0
			}
			more = move(next, 1)
		}
		for slower := 0; more; slower = 1 {
			s.minGallop = max(1, s.minGallop-slower)
			fromA := m.count(a, s.after(b[m.edge(b)], a, m.edge(a)))
			if more = move(&a, fromA) && move(&b, 1); !more {
				break
			}
			fromB := m.count(b, s.before(a[m.edge(a)], b, m.edge(b)))
			if more = move(&b, fromB) && move(&a, 1); more && max(fromA, fromB) < gallopWins {
				s.minGallop++
				break
			}
		}
	}
	m.move(other, len(*other))
	m.move(held, len(*held))
}

// merger fills out from its start, or backward from its end.
type merger struct {
	out      []goja.Value
	backward bool
}

// edge is the index of the run's item that would move next.
func (m *merger) edge(run []goja.Value) int {
	if m.backward {
		return len(run) - 1
	}
	return 0
}

// count is how many of the run's items lie between its edge and the index.
func (m *merger) count(run []goja.Value, index int) int {
	if m.backward {
		return len(run) - index
	}
	return index
}

func (m *merger) move(run *[]goja.Value, n int) {
	if m.backward {
		copy(m.out[len(m.out)-n:], (*run)[len(*run)-n:])
		m.out, *run = m.out[:len(m.out)-n], (*run)[:len(*run)-n]
	} else {
		copy(m.out, (*run)[:n])
		m.out, *run = m.out[n:], (*run)[n:]
	}
}

// before returns where the key belongs in a run, ahead of its equals; after, behind them.
func (s *sorter) before(key goja.Value, run []goja.Value, hint int) int {
	return gallop(run, hint, func(item goja.Value) bool { return s.less(item, key) })
}

func (s *sorter) after(key goja.Value, run []goja.Value, hint int) int {
	return gallop(run, hint, func(item goja.Value) bool { return !s.less(key, item) })
}

// gallop returns how many items precede, by steps that double as they leave the hint.
func gallop(run []goja.Value, hint int, precedes func(goja.Value) bool) int {
	near, far := 0, 1
	if precedes(run[hint]) {
		for hint+far < len(run) && precedes(run[hint+far]) {
			near, far = far, 2*far+1
		}
		return bisect(run, hint+near+1, min(hint+far, len(run)), precedes)
	}
	for far <= hint && !precedes(run[hint-far]) {
		near, far = far, 2*far+1
	}
	return bisect(run, max(hint-far+1, 0), hint-near, precedes)
}

func bisect(run []goja.Value, low, high int, precedes func(goja.Value) bool) int {
	for low < high {
		if middle := low + (high-low)/2; precedes(run[middle]) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}
