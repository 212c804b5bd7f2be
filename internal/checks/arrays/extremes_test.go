package arrays

import (
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/extremes"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
)

func TestExtremes(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		extremes.Run(t, rt, extremes.Config{Every: 1, Shapes: testenv.Scale(4, 100)})
	})
}
