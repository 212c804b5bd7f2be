package main

import (
	"slices"
	"strings"

	"github.com/weft/weft"
)

// generate returns the likeliest token at each of some steps. The keys and values of one step are the next one's cache.
func (w *worker) generate(count int) (tokens []int64, err error) {
	feed := w.feeds[0]
	position := feed["input_ids"].Dim(1)
	for step := range count {
		out, err := w.model.Call(w.ctx, feed)
		if err != nil {
			return nil, err
		}
		token, err := w.likeliest(out["logits"])
		if err != nil {
			return nil, err
		}
		tokens = append(tokens, token)
		if out["logits"].Free(); step > 0 { // the prompt is kept for another run
			free(feed)
		}
		feed = arrays{
			"input_ids":      weft.FromSlice(w.rt, []int64{token}, 1, 1),
			"attention_mask": weft.FromSlice(w.rt, slices.Repeat([]int64{1}, position+step+1), 1, position+step+1),
			"position_ids":   weft.FromSlice(w.rt, []int64{int64(position + step)}, 1, 1),
		}
		for name, x := range out {
			if cache, ok := strings.CutPrefix(name, "present."); ok {
				feed["past_key_values."+cache] = x
			}
		}
		if step == count-1 {
			free(feed)
		}
	}
	return tokens, nil
}

// likeliest returns the token with the greatest logit at the last position. Like the peer, it searches on the host.
func (w *worker) likeliest(logits *weft.Array) (token int64, err error) {
	err = weft.View(w.ctx, logits, func(all []float32) error {
		last := all[len(all)-logits.Dim(2):]
		token = int64(slices.Index(last, slices.Max(last)))
		return nil
	})
	return token, err
}

func free(all arrays) {
	for _, x := range all {
		x.Free()
	}
}
