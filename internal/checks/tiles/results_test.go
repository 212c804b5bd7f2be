package tiles

import (
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/tiletest"
)

// chain is what Explain says of a kernel that works in tiles.
const chain = "through a chain of"

func open(t *testing.T) *weft.Runtime { return testrt.Open(t, weft.WithDefaultDevice("cpu")) }

func TestSpelledOutAttention(t *testing.T) {
	s := tiletest.Suite{Runtime: open(t), Scores: 1 << 14, Sign: chain}
	s.Lengths(t)
	s.Attention(t, weft.Float32, 0, testenv.Scale(26, 459))
	s.Attention(t, weft.Float64, testenv.Scale(13, 0), testenv.Scale(17, 51))
	s.Attention(t, weft.BFloat16, testenv.Scale(13, 0), testenv.Scale(17, 51))
}

func TestGradients(t *testing.T) {
	tiletest.Suite{Runtime: open(t), Scores: 1 << 20, Sign: chain}.Gradients(t, testenv.Scale(2, 0), testenv.Scale(7, 153))
}

func TestBestMatches(t *testing.T) {
	tiletest.Suite{Runtime: open(t), Scores: 1 << 17, Sign: chain}.Matches(t, 0, testenv.Scale(14, 140))
}

func TestEachInstructionSet(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		tiletest.Suite{Runtime: rt, Scores: 1 << 14, Sign: chain}.Attention(t, weft.Float32, 100, testenv.Scale(102, 120))
		s := tiletest.Suite{Runtime: rt, Scores: 1 << 17, Sign: chain}
		s.NonFinite(t)
		s.Matches(t, 0, 1)
	}, weft.WithDefaultDevice("cpu"))
}
