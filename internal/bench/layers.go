package bench

import (
	"math"

	"github.com/weft/weft"
	"github.com/weft/weft/nn"
)

// families has the formulas that depend on a case's options.
var families = map[string]func(Case) formula{
	"pool":            pool,
	"decoder":         decoder,
	"convolution":     convolution,
	"fused_attention": fusedAttention,
	"grouped_linear":  groupedLinear,
}

func (c Case) formula() formula {
	if family, ok := families[c.Formula]; ok {
		return family(c)
	}
	return formulas[c.Formula]
}

// fusedAttention takes arrays of (heads, positions, features), and the option causal.
func fusedAttention(c Case) formula {
	causal := c.Options["causal"] != 0
	code := func(q, k, v *weft.Array) *weft.Array {
		return nn.ScaledDotProductAttention(q, k, v, nn.AttentionConfig{Causal: causal})
	}
	return formula{code, func(in []tensor) expected {
		q, k, v := in[0], in[1], in[2]
		positions, features := q.shape[1], q.shape[2]
		var weights []float64 // of the last row that was asked for
		last := -1
		return expected{shape: q.shape, terms: positions * features, at: func(i int) (sum float64) {
			row := i / features
			first := row / positions * positions
			if row != last {
				last, weights = row, weights[:0]
				for key := first; key < first+positions && (!causal || key <= row); key++ {
					score := 0.0
					for f, x := range q.lane(2, row) {
						score += x * k.data[key*features+f]
					}
					weights = append(weights, score/math.Sqrt(float64(features)))
				}
				plainSoftmax(weights, nil)
			}
			for key, w := range weights {
				sum += w * v.data[(first+key)*features+i%features]
			}
			return sum
		}}
	}}
}
