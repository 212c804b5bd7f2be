package arrayio_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"log"
	"log/slog"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
)

func TestMain(m *testing.M) {
	if path := os.Getenv(timeLoadVariable); path != "" {
		if err := timeLoad(path); err != nil {
			log.Fatal(err)
		}
		return
	}
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("os/signal.NotifyContext.func1")) // which fuzzing leaves
}

// warnings is a log handler that keeps the messages.
type warnings struct {
	slog.Handler
	*strings.Builder
}

func (warnings) Enabled(context.Context, slog.Level) bool { return true }
func (w warnings) WithAttrs([]slog.Attr) slog.Handler     { return w }
func (w warnings) Handle(_ context.Context, r slog.Record) error {
	_, err := w.WriteString(r.Message + "\n")
	return err
}

// open returns a runtime and what it warns of.
func open(t testing.TB, opts ...weft.Option) (*weft.Runtime, *strings.Builder) {
	t.Helper()
	log := new(strings.Builder)
	rt, err := weft.Open(append([]weft.Option{weft.WithLogger(slog.New(warnings{Builder: log}))}, opts...)...)
	must(t, err)
	t.Cleanup(func() { must(t, rt.Close()) })
	return rt, log
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err, kind error, says ...string) {
	t.Helper()
	if err == nil || !errors.Is(err, kind) {
		t.Fatalf("the error is %v, want one of kind %v", err, kind)
	}
	for _, part := range says {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("%q does not say %q", err, part)
		}
	}
}

// random returns an array of seeded random bits.
func random(rt *weft.Runtime, t weft.DType, shape ...int) *weft.Array {
	return weft.FromRaw(rt, t, shape, func(data []byte) error {
		_, err := rand.NewChaCha8([32]byte{byte(t)}).Read(data)
		if t == weft.Bool {
			for i := range data {
				data[i] &= 1
			}
		}
		return err
	})
}

func raw(t testing.TB, x *weft.Array) []byte {
	t.Helper()
	var data bytes.Buffer
	must(t, weft.WriteRaw(t.Context(), &data, x))
	return data.Bytes()
}

// floats returns x's values, converted on the host.
func floats(t testing.TB, x *weft.Array) (values []float64) {
	t.Helper()
	for element := range slices.Chunk(raw(t, x), x.DType().Size()) {
		values = append(values, dtype.Read(x.DType(), element).Float())
	}
	return values
}

func sameFloat(a, b float64) bool {
	return math.Float64bits(a) == math.Float64bits(b) || math.IsNaN(a) && math.IsNaN(b)
}

func wantSame(t testing.TB, got, want *weft.Array) {
	t.Helper()
	if got.DType() != want.DType() || !slices.Equal(got.Shape(), want.Shape()) || !bytes.Equal(raw(t, got), raw(t, want)) {
		t.Errorf("%v %v differs from %v %v", got.DType(), got.Shape(), want.DType(), want.Shape())
	}
}

func gzipped(t testing.TB, data []byte) []byte {
	t.Helper()
	var file bytes.Buffer
	z := gzip.NewWriter(&file)
	_, err := z.Write(data)
	must(t, errors.Join(err, z.Close()))
	return file.Bytes()
}

// fileOf returns the path of a new file.
func fileOf(t testing.TB, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, data, 0o666))
	return path
}
