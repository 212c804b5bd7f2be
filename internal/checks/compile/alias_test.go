package compile

import (
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

// The last update reads its base through a view of all of it, at a row that it writes three
// times. Each write must see the old row, so the view and the update cannot share a buffer.
func TestUpdateGathersFromAWholeViewOfItsBase(t *testing.T) {
	rt := testrt.Open(t)
	doubleRows := func(in ...*array) *array {
		x := in[0].SetAt(7, weft.All().Step(-1), weft.At(0), weft.By(in[1]))
		rows := []weft.Index{weft.By(in[2]), weft.At(-1), weft.All()}
		return x.SetAt(x.Slice(rows...).Mul(2), rows...)
	}
	x := rt.Ones(weft.Float32, 4, 1, 4)
	for _, y := range wefttest.BothWays(doubleRows, x, indices(x, 0), indices(x, 1, 1, 1)) {
		wefttest.Expect[float32](t, y, 7, 1, 1, 1, 14, 2, 2, 2, 7, 1, 1, 1, 7, 1, 1, 1)
	}
}
