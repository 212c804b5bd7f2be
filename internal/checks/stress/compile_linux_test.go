package stress

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/lang"
)

// The lower limits are reached while tracing, and the higher ones while fusing.
func TestCompilingIsRefusedBeforeMemoryRunsOut(t *testing.T) {
	for _, kilobytes := range []int64{300_000, 340_000, 400_000}[:testenv.Scale(1, 3)] {
		t.Run(fmt.Sprint(kilobytes), func(t *testing.T) { refusesLongProgram(t, kilobytes<<10) })
	}
}

func refusesLongProgram(t *testing.T, limit int64) {
	alone(t, limit, func() {
		rt := testrt.Open(t, weft.WithDefaultDevice("cpu"))
		run := func(lines int) error {
			script := must(lang.Parse("long", strings.Repeat("x = softmax(x) + x.T\n", lines)+"x"))
			_, err := script.Compile(rt).Call(t.Context(), lang.Inputs{"x": rt.Eye(weft.Float32, 8)})
			return err
		}
		if err := run(40_000); !errors.Is(err, weft.ErrOutOfMemory) || !strings.Contains(err.Error(), "too large to compile") {
			t.Errorf("got %v", err)
		}
		if err := run(1000); err != nil {
			t.Errorf("a shorter program afterwards: %v", err)
		}
	})
}
