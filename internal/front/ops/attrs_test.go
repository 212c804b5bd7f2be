package ops

import (
	"bytes"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
)

func TestAttributesReachTheOpAndItsKey(t *testing.T) {
	type attrs struct {
		ReduceAttrs
		Text   string
		Widths [][2]int
		Value  Setting
	}
	var got attrs
	family := defineWith("test", weakOwn, func(b builder, _ []node, a attrs) node { got = a; return b.Const(dtype.Int(0)) })
	keys := [][]byte{Add.AppendKey(nil), Sub.AppendKey(nil)}
	for _, want := range []attrs{
		{},
		{ReduceAttrs: ReduceAttrs{Axes: []int{}}},
		{ReduceAttrs: ReduceAttrs{Axes: []int{0}}},
		{ReduceAttrs: ReduceAttrs{Axes: []int{math.MinInt, -1, math.MaxInt}}},
		{ReduceAttrs: ReduceAttrs{Axes: slices.Repeat([]int{3}, 200)}},
		{ReduceAttrs: ReduceAttrs{Axes: slices.Repeat([]int{3}, 201)}},
		{ReduceAttrs: ReduceAttrs{KeepDims: true}},
		{ReduceAttrs: ReduceAttrs{Type: 255}},
		{ReduceAttrs: ReduceAttrs{Correction: -0.1}},
		{Text: "\x00"},
		{Text: "ij,jk->ik", Widths: [][2]int{{1, 2}, {3, 4}}},
		{Value: dtype.Int(-1)},
	} {
		op := family.With(want)
		if _, err := op.Apply(new(graph.Graph), nil); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("the op got %+v and error %v, want %+v", got, err, want)
		}
		key := op.AppendKey(nil)
		if slices.ContainsFunc(keys, func(other []byte) bool { return bytes.HasPrefix(key, other) || bytes.HasPrefix(other, key) }) {
			t.Errorf("the key for %+v overlaps another", want)
		}
		keys = append(keys, key)
	}
}
