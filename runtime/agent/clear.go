package agent

import (
	"context"
	"fmt"
	"slices"

	"mcp-agent/runtime/llm"
)

// Clearing an old result makes the provider write its cache anew from there on, so it is done rarely and in bulk.
const (
	// smallestCleared is the size below which a result is hardly longer than its stand-in.
	smallestCleared = 1 << 10
	// leastFreed is what clearing must free while the history is below auto_compact_threshold.
	leastFreed = 64 << 10
	// mostSpared bounds the newest part of the history, which is never cleared: about 40,000 tokens.
	mostSpared = 160 << 10
	// paybackRequests is how soon the shorter requests must have paid for the new cache.
	paybackRequests = 10
	// clearCheckBytes is how much a history grows before it is looked through again.
	clearCheckBytes = 8 << 10
)

// clearOldResults puts stand-ins in the place of old tool results if that spares a summary, or pays by the model's
// prices. Their texts stay readable through read_more.
func (t *turn) clearOldResults(ctx context.Context) error {
	s, threshold := t.session, t.settings.AutoCompactThreshold
	size := s.history.Size()
	if size <= threshold && (size < leastFreed || size < t.clearCheckedAt+clearCheckBytes) {
		return nil
	}
	t.clearCheckedAt = size
	messages := s.history.Messages()
	// The results that the model has yet to answer are spared, whatever their size.
	spared := min(llm.CutPoint(messages, min(threshold/keptShare, mostSpared)), max(0, lastOfRole(messages, llm.RoleAssistant)))
	var old []int
	freed := 0
	for i := range messages[:spared] {
		if size := messages[i].Size(); messages[i].Role == llm.RoleTool && size >= smallestCleared && !slices.Contains(s.skillResults, messages[i].Content) {
			old, freed = append(old, i), freed+size
		}
	}
	sparesSummary := size > threshold && size-freed <= threshold/2
	if !sparesSummary && (size > threshold || freed < leastFreed || !t.clearingPays(freed, size-freed+len(t.system)+t.tools.size)) {
		return nil
	}
	texts := standIns{}
	for _, i := range old {
		id, err := t.agent.sessions.AddLongResult(ctx, t.outcome.Session, messages[i].Content)
		if err != nil {
			return err
		}
		texts[i] = fmt.Sprintf(`[An old result of %d bytes, cleared. To see it again, call read_more with {"id":%d,"offset":0}.]`, len(messages[i].Content), id)
		if len(messages[i].Images) > 0 {
			texts[i] += "\n[For its images, repeat the call.]"
		}
	}
	s.paged, t.clearCheckedAt = true, 0
	return t.replace(ctx, texts)
}

// clearingPays compares what later requests save with what it costs to cache the kept part again.
func (t *turn) clearingPays(freed, kept int) bool {
	price, known := t.agent.model.Price(t.Model)
	if !known || price.Input == 0 { // a local server has a cache too, which saves time in about this ratio
		price = llm.Price{CachedInput: 0.1, CacheWrite: 1.25}
	}
	return paybackRequests*float64(freed)*price.CachedInput >= float64(kept)*(price.CacheWrite-price.CachedInput)
}
