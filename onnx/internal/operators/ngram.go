package operators

import (
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/length"
)

var ngramOps = []op{
	{Name: "TfIdfVectorizer", Since: 9, Bind: bindTfIdf, Limits: "integers only; max_gram_length × (max_skip_count + 1) is at most 1024"},
}

// maxGramPatterns bounds the lengths times the gaps, since each pair adds to the trace.
const maxGramPatterns = 1024

// gramGroup is the part of the pool that has the n-grams of one length.
type gramGroup struct {
	n, count     int
	start, first int // its first element in the pool, and the number of its first n-gram
}

// readGramGroups returns those whose lengths are in a range, and how many n-grams the whole pool has.
func readGramGroups(n *node, poolSize, shortest, longest int) (groups []gramGroup, total int) {
	starts := append(n.Ints("ngram_counts"), poolSize)
	for i, start := range starts[:len(starts)-1] {
		end := starts[i+1]
		if start < 0 || end < start || (end-start)%(i+1) != 0 {
			n.Failf("ngram_counts does not divide the pool's %d elements into whole n-grams", poolSize)
		}
		g := gramGroup{n: i + 1, count: (end - start) / (i + 1), start: start, first: total}
		if total += g.count; g.count > 0 && g.n >= shortest && g.n <= longest {
			groups = append(groups, g)
		}
	}
	return groups, total
}

func bindTfIdf(n *node) convert.Func {
	if n.Has("pool_strings") {
		n.Lackf("strings")
	}
	n.Require("mode", "min_gram_length", "max_gram_length", "max_skip_count", "ngram_counts", "ngram_indexes", "pool_int64s")
	mode, shortest, longest, skips := n.Choice("mode", "TF", "IDF", "TFIDF"), n.Int("min_gram_length", 0), n.Int("max_gram_length", 0), n.Int("max_skip_count", 0)
	if shortest < 1 || longest < shortest || skips < 0 {
		n.Failf("it cannot count n-grams of lengths %d to %d with %d skips", shortest, longest, skips)
	} else if skips >= maxGramPatterns/longest {
		n.Lackf("n-grams as long as %d with %d skips", longest, skips)
	}
	pool, columns, weights := n.Int64s("pool_int64s"), n.Int64s("ngram_indexes"), n.Floats("weights")
	groups, total := readGramGroups(n, len(pool), shortest, longest)
	if total == 0 || len(columns) != total || slices.Min(columns) < 0 || slices.Max(columns) >= layout.MaxSize {
		n.Failf("ngram_indexes must have a column for each of the pool's n-grams, of which there are %d", total)
	}
	width := int(slices.Max(columns)) + 1
	grams, places := newTable(n, pool), newTable(n, columns)
	// The specification has a weight for each n-gram of the pool. ONNX Runtime and ONNX's own evaluator go by the column instead.
	var factors table
	if mode != "TF" && len(weights) > 0 {
		if len(weights) < width {
			n.Failf("there are %d weights for %d columns", len(weights), width)
		}
		factors = newTable(n, weights[:width])
	}
	return func(c *call) {
		v := c.Value(0)
		integers.check(c, v)
		needRank(c, "the input", v, 1, 2)
		dims := append(v.Dims()[:v.Rank()-1], length.Of(width))
		length.Require(length.Exact, length.Variables(dims...))
		y := c.Runtime().Zeros(weft.Float32, c.Capacities(dims)...)
		for _, g := range groups {
			y = y.AddAt(g.occurrences(c, v, grams.in(c), skips), weft.Ellipsis(), weft.By(places.in(c).Slice(weft.Range(g.first, g.first+g.count))))
		}
		if mode == "IDF" {
			y = y.Minimum(1)
		}
		if factors != 0 {
			y = y.Mul(factors.in(c))
		}
		c.Return(y)
	}
}

// occurrences counts each of the group's n-grams in each row of tokens. It compares every one with every window.
func (g gramGroup) occurrences(c *call, tokens *value, pool *array, skips int) *array {
	x, grams := as(c.Raw(tokens), weft.Int64), pool.Slice(weft.Range(g.start, g.start+g.count*g.n)).Reshape(g.count, 1, g.n)
	last, counts := x.Rank()-1, c.Runtime().Zeros(weft.Float32, g.count)
	if g.n == 1 {
		skips = 0
	}
	for stride := 1; stride <= skips+1 && (g.n-1)*stride < x.Dim(last); stride++ {
		span := (g.n-1)*stride + 1
		windows := x.SlidingWindow([]int{span}, last).Slice(weft.Ellipsis(), weft.All().Step(stride))
		fits := c.Runtime().Arange(weft.Int64, windows.Dim(last)).Add(span).LessEqual(c.Length(tokens.Dim(last), weft.Int64))
		counts = counts.Add(windows.ExpandDims(last).Equal(grams).All(-1).And(fits).AsType(weft.Float32).Sum(-1))
	}
	return counts
}
