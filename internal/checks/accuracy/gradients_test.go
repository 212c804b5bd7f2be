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
			gradtest.Sweep(t, rt, typ, testenv.Scale(2000, 100_000))
		})
	}
}
