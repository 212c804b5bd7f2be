package stress

import (
	"errors"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/lang"
)

func TestCompilingIsRefusedBeforeMemoryRunsOut(t *testing.T) {
	alone(t, 400_000<<10, func() {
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
