package accuracy_test

import (
	"testing"

	"github.com/weft/weft/internal/testkit/gradtest"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
)

func TestGradients(t *testing.T) {
	rt := testrt.Open(t)
	for _, typ := range gradtest.Floats {
		t.Run(typ.String(), func(t *testing.T) {
			gradtest.Kinds(t, rt, typ)
			gradtest.Examples(t, rt, typ)
			gradtest.SweepRows(t, rt, typ, testenv.Scale(300, 20_000))
			gradtest.Sweep(t, rt, typ, testenv.Scale(2000, 100_000))
		})
	}
}
