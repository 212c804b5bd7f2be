package opencl

import (
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/tiletest"
)

func TestScoresAreTakenInBlocks(t *testing.T) {
	t.Parallel()
	rt, _ := openRuntime(t)
	s := tiletest.Suite{Runtime: rt, Scores: 1 << 21, Sign: "a loop"}
	s.Attention(t, weft.Float32, 1, testenv.Scale(2, 10))
	s.Lengths(t)
	if testenv.IsLong() {
		s.Matches(t, 0, 6)
		s.Gradients(t, 0, 4)
		s.NonFinite(t)
	}
}
