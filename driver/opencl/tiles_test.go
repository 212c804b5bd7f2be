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
	s := tiletest.Suite{Runtime: rt, Scores: 1 << 21, Sign: "a loop of"}
	s.Attention(t, weft.Float32, 1, testenv.Scale(2, 24))
	s.Matches(t, 0, testenv.Scale(1, 6))
	if testenv.IsLong() {
		s.Gradients(t, 0, 4)
		s.NonFinite(t)
	}
}
