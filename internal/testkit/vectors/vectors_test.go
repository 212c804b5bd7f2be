package vectors_test

import (
	"testing"

	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/vectors"
)

func TestStableHLOCases(t *testing.T) { testrt.EachISA(t, vectors.Run) }

func TestSample(t *testing.T) { vectors.Sample(t, testrt.Open(t), 13) }
