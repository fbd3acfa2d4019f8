package bench

import (
	"strconv"
	"testing"
	"time"
)

// One question, from the start of the process to its end.
func BenchmarkColdQuestion(b *testing.B) {
	model := newReadingModel(b)
	ours := ourAgent(b, model.url)
	compareAgents(b, ours, append(peerAgents(b, model.url), floorAgent(b, model.url)), func(agent agent) time.Duration {
		_, elapsed := model.play(b, agent, 0)
		return elapsed
	})
}

// The mean step of a turn: the model's reply, the read of a 100-byte file, and the next request with the whole history.
func BenchmarkStep(b *testing.B) {
	const mostForPeers = 500 // They would take many minutes over more.
	for _, steps := range []int{50, 500, 5000} {
		b.Run(strconv.Itoa(steps), func(b *testing.B) {
			model := newReadingModel(b)
			rivals := []agent{floorAgent(b, model.url)}
			if steps <= mostForPeers {
				rivals = append(rivals, peerAgents(b, model.url)...)
			}
			compareAgents(b, ourAgent(b, model.url), rivals, func(agent agent) time.Duration {
				turn, _ := model.play(b, agent, steps)
				return turn.last.Sub(turn.first) / time.Duration(steps)
			})
		})
	}
}

func compareAgents(b *testing.B, ours agent, others []agent, measure func(agent) time.Duration) {
	var rivals []contender
	for _, other := range others {
		rivals = append(rivals, contender{other.name, func() time.Duration { return measure(other) }})
	}
	compare(b, func() time.Duration { return measure(ours) }, rivals...)
}
