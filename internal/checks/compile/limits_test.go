package compile

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

func rolls(steps int) func(...*weft.Array) arrays {
	return func(in ...*weft.Array) arrays {
		x := in[0]
		for range steps {
			x = x.Roll(1, 0).Add(x.Roll(-1, 1)).Mul(0.5)
		}
		return arrays{x}
	}
}

func TestACancelledCompilationCanBeRepeated(t *testing.T) {
	rt := testrt.Open(t)
	ctx, cancel := context.WithCancelCause(t.Context())
	cause, x := errors.New("no longer wanted"), wefttest.Counting(rt, 8, 8)
	p := weft.Compile(rt, func(in ...*weft.Array) arrays {
		defer cancel(cause) // so that tracing ends, and the passes do not
		return rolls(200)(in...)
	})
	_, err := p.Call(ctx, x)
	wefttest.ExpectError(t, err, cause)
	wefttest.ExpectSame(t, wefttest.Call(t, p, x)[0], rolls(200)(x)[0])
}

// BenchmarkLongCompile reports the time to compile 16,000 steps over that for 2,000. The target is 8.
func BenchmarkLongCompile(b *testing.B) {
	rt := testrt.Open(b)
	x := wefttest.Counting(rt, 64, 64)
	ratio(b, func(steps int) func() {
		return func() {
			if _, err := weft.Compile(rt, rolls(steps)).Explain(b.Context(), x); err != nil {
				b.Fatal(err)
			}
		}
	}, 2000, 16_000)
}

func TestDumpShowsEveryStage(t *testing.T) {
	if testenv.IsChild(t) {
		rt := testrt.Open(t, weft.WithDefaultDevice("cpu"))
		x := weft.FromSlice(rt, make([]float32, 4096), 4, 1024)
		wefttest.Call(t, weft.Compile(rt, wefttest.Single(wefttest.Softmax)), x)
		return
	}
	dump := testenv.RunChild(t, "WEFT_DUMP=1")
	for _, want := range []string{
		"=== target", "=== trace", "reduce max along [1]", "=== fold: no change", "=== simplify", "=== legalise", "=== reads first",
		"=== group exchanges", "=== fuse", "step 1 on in0, t0", "=== alias", "=== code of", "=== launches",
	} {
		var found bool
		if _, dump, found = strings.Cut(dump, want); !found {
			t.Fatalf("%q is missing, or out of order", want)
		}
	}
}
