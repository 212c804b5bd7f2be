package lang

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/trace"
)

// sizing ends the signature of a function whose result's length can be stated, as in JAX.
const sizing = "size?, fill_value?"

// selections has the functions whose results' shapes depend on values, and those that go with them.
var selections = table{
	"nonzero":     {"x|a, *, " + sizing, nonzero, false},
	"flatnonzero": {"x|a, *, " + sizing, func(_ *weft.Runtime, a []argument) value { return flat(a[0].muted()).Nonzero(sizeOf(a))[0] }, false},
	"argwhere":    {"x|a, *, " + sizing, func(_ *weft.Runtime, a []argument) value { return a[0].muted().ArgWhere(sizeOf(a)) }, false},
	"compress":    {"condition, a, axis?, *, " + sizing, compress, false},
	"extract":     {"condition, arr, *, " + sizing, extract, false},

	"unique":         {"x|ar, return_index?, return_inverse?, return_counts?, axis?, *, equal_nan?, sorted?, " + sizing, unique, false},
	"unique_values":  standardUnique("values"),
	"unique_counts":  standardUnique("values", "counts"),
	"unique_inverse": standardUnique("values", "inverse_indices"),
	"unique_all":     standardUnique(uniqueFields...),

	"bincount":            {"x, weights?, minlength?, *, size|length?", binCount, false},
	"histogram":           {"x|a, bins?, range?, density?, weights?", histogram, false},
	"histogram_bin_edges": {"x|a, bins?, range?, weights?", histogramEdges, false},
}

// sizeOf returns the last two arguments, which are those of sizing.
func sizeOf(a []argument) weft.SizeConfig {
	return weft.SizeConfig{Size: a[len(a)-2].statedSize(), Fill: a[len(a)-1].operandOrNil(nil)}
}

// statedSize returns a size, or 0 for None.
func (a argument) statedSize() int {
	if a.value != nil && a.integer() < 1 {
		a.mustBe(weft.ErrArgument, "at least 1")
	}
	return a.integerOr(0)
}

func (a argument) arrayOrNil() *array {
	if a.value == nil {
		return nil
	}
	return a.array()
}

func nonzero(_ *weft.Runtime, a []argument) value {
	return a[0].tuple(a[0].muted().Nonzero(sizeOf(a))...)
}

func compress(_ *weft.Runtime, a []argument) value {
	mask := a[0].muted()
	if mask.Rank() != 1 {
		a[0].mustBe(weft.ErrShape, "a vector")
	}
	x, axis := alongOrFlat(a[1], a[2])
	axis = a[2].axisOf(x, axis)
	return x.Slice(append(slices.Repeat([]weft.Index{weft.All()}, axis), weft.Until(mask.Size()))...).Compress(mask, axis, sizeOf(a))
}

func extract(_ *weft.Runtime, a []argument) value {
	mask := flat(a[0].muted())
	return flat(a[1].array()).Slice(weft.Until(mask.Size())).Compress(mask, 0, sizeOf(a))
}

// uniqueFields names the results of [weft.Array.UniqueAll].
var uniqueFields = []string{"values", "indices", "inverse_indices", "counts"}

func unique(_ *weft.Runtime, a []argument) value {
	a[6].flag()
	names := []string{"values"}
	for i, name := range uniqueFields[1:] {
		if a[1+i].flag() {
			names = append(names, name)
		}
	}
	c, axis := weft.UniqueConfig{DistinctNaN: !a[5].or(true).flag(), Rows: a[4].value != nil}, 0
	if c.Rows {
		axis = a[4].axisOf(a[0].array(), 0)
	}
	return uniqueParts(a, c, axis, names)
}

// standardUnique defines one of the Array API's forms of unique, in which no NaN equals another.
func standardUnique(names ...string) definition {
	return definition{"x, *, " + sizing, func(_ *weft.Runtime, a []argument) value {
		return uniqueParts(a, weft.UniqueConfig{DistinctNaN: true}, 0, names)
	}, false}
}

// uniqueParts returns the named results of unique, whose rows are along an axis.
func uniqueParts(a []argument, c weft.UniqueConfig, axis int, names []string) value {
	x, size, parts := a[0].muted(), sizeOf(a), make([]*array, len(uniqueFields))
	if c.Size, c.Fill = size.Size, size.Fill; axis != 0 {
		x = x.MoveAxis(axis, 0)
	}
	switch {
	case len(names) == 1:
		parts[0] = x.Unique(c)
	case names[1] == "counts": // which needs no positions, and so sorts faster
		parts[0], parts[3] = x.UniqueCounts(c)
	default:
		parts[0], parts[1], parts[2], parts[3] = x.UniqueAll(c)
	}
	if parts[0] = parts[0].MoveAxis(0, axis); len(names) == 1 {
		return parts[0]
	}
	return a[0].namedTuple(names, mapped(names, func(name string) *array { return parts[slices.Index(uniqueFields, name)] })...)
}

func binCount(_ *weft.Runtime, a []argument) value {
	return a[0].indices().BinCount(weft.BinCountConfig{Weights: a[1].arrayOrNil(), MinLength: a[2].integerOr(0), Size: a[3].statedSize()})
}

func histogram(_ *weft.Runtime, a []argument) value {
	c := binning(a[1], a[2])
	c.Density, c.Weights = a[3].flag(), a[4].arrayOrNil()
	return a[0].tuple(a[0].muted().Histogram(c))
}

func histogramEdges(_ *weft.Runtime, a []argument) value {
	_, edges := a[0].muted().Histogram(binning(a[1], a[2]))
	return edges
}

// binning returns the options that the arguments bins and range stand for. As in NumPy, edges override a range.
func binning(bins, limits argument) (c weft.HistogramConfig) {
	if _, isRule := bins.value.(string); isRule {
		bins.fail(weft.ErrUnsupported, "there are no rules that choose bins; give their number, or their edges")
	}
	if isArrayLike(bins.value) || isTuple(bins.value) {
		return weft.HistogramConfig{Edges: bins.muted()}
	}
	if c.Bins = bins.statedSize(); limits.value != nil {
		if limits.length() != 2 {
			limits.mustBe(weft.ErrArgument, "a pair of numbers")
		}
		c.Low, c.High = limits.with(limits.item(0)).operand(nil), limits.with(limits.item(1)).operand(nil)
	}
	return c
}

// explainNoSize adds to the failure of an op whose shape depends on values why the script could not be cut there.
func (e *evaluator) explainNoSize(err error) {
	located, ok := errors.AsType[*Error](err)
	if !ok || !errors.Is(err, trace.ErrNoSize) {
		return
	}
	where := "inside JIT, Grad or another traced function"
	switch {
	case e.loops > 0:
		where = "inside a loop"
	case e.replicas != nil:
		where = "when it runs on several devices"
	case e.measured != nil:
		where = "when it runs on chunks"
	}
	located.Err = fmt.Errorf("%w, and a program cannot be cut %s; state size=, as in extract(mask, x, size=10), or keep the shape with where(mask, x, 0)", located.Err, where)
}

// liveArrays returns the arrays that the variables hold, alone or in a tuple.
func (e *evaluator) liveArrays() (arrays []*array) {
	for _, v := range e.variables {
		items := []value{v}
		if s, ok := v.(*sequence); ok && len(s.items) <= maxStacked {
			items = s.items
		}
		for _, item := range items {
			if x, ok := item.(*array); ok {
				arrays = append(arrays, x)
			}
		}
	}
	return arrays
}
