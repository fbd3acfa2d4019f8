package harness

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// Seed gives a fuzz test samples and damaged copies of them, the same ones in every run.
func Seed(f *testing.F, samples ...string) {
	for _, sample := range samples {
		for _, data := range Mutations([]byte(sample), 300/len(samples)) {
			f.Add(data)
		}
	}
}

// Mutations returns a sample and damaged copies of it, as the seeds of a fuzz test.
func Mutations(sample []byte, count int) [][]byte {
	random, all := rand.New(rand.NewPCG(1, 2)), [][]byte{sample}
	for range count {
		data := slices.Clone(sample)
		from, to := random.IntN(len(data)), random.IntN(len(data))
		switch random.IntN(4) {
		case 0:
			data = data[:to]
		case 1:
			data[to] = byte(random.IntN(256))
		case 2:
			data[to] = data[from]
		default:
			data = slices.Delete(data, min(from, to), max(from, to))
		}
		all = append(all, data)
	}
	return all
}
