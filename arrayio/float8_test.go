package arrayio_test

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio"
)

func TestFloat8AgainstMLDtypes(t *testing.T) {
	dir := t.TempDir()
	if out, err := exec.CommandContext(t.Context(), python(t), filepath.Join("testdata", "float8.py"), dir).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	rt, _ := open(t)
	values, err := arrayio.LoadAll(t.Context(), rt, filepath.Join(dir, "values.safetensors"))
	if must(t, err); len(values) != 5 {
		t.Fatalf("there are %d kinds", len(values))
	}
	for _, wide := range []weft.DType{weft.Float16, weft.BFloat16, weft.Float32, weft.Float64} {
		f, err := arrayio.Open(t.Context(), filepath.Join(dir, "codes.safetensors"), arrayio.WithFloat8(wide))
		must(t, err)
		defer f.Close()
		for kind, want := range values {
			got, err := f.Load(t.Context(), rt, kind)
			if kind == "e8m0fnu" && wide == weft.Float16 {
				wantError(t, err, weft.ErrUnsupported, "F8_E8M0", "bfloat16")
			} else if must(t, err); got.DType() != wide || !slices.EqualFunc(floats(t, got), floats(t, want), sameFloat) {
				t.Errorf("%s as %v is %v, want %v", kind, wide, floats(t, got), floats(t, want))
			}
		}
	}
}

// TestFloat8FromEverySource uses E5M2, whose codes are the upper bytes of float16s.
func TestFloat8FromEverySource(t *testing.T) {
	const rows, width = 700, 801
	rt, _ := open(t)
	codes := raw(t, random(rt, weft.Uint8, rows, width))
	halves := weft.FromRaw(rt, weft.Float16, []int{rows, width}, func(data []byte) error {
		for i, code := range codes {
			data[2*i], data[2*i+1] = 0, code
		}
		return nil
	})
	check := func(got, want *weft.Array) {
		t.Helper()
		if got.DType() != weft.Float32 || !slices.Equal(got.Shape(), want.Shape()) || !slices.EqualFunc(floats(t, got), floats(t, want), sameFloat) {
			t.Errorf("%v %v has wrong values", got.DType(), got.Shape())
		}
	}
	file := safetensorsFile(object(
		tensor("before", "I8", "1", "0,1"),
		tensor("none", "F8_E4M3", "0", "1,1"),
		tensor("w", "F8_E5M2", fmt.Sprint(rows, ",", width), fmt.Sprint("1,", 1+len(codes))),
		tensor("after", "F8_E4M3", "", fmt.Sprint(1+len(codes), ",", 2+len(codes))),
	), "\x07"+string(codes)+"\xfe")
	widen := arrayio.WithFloat8(weft.Float32)
	for _, r := range []io.Reader{bytes.NewReader(file), bytes.NewBuffer(file), bytes.NewReader(gzipped(t, file))} {
		all, err := arrayio.ReadAll(t.Context(), rt, r, 0, widen)
		must(t, err)
		check(all["w"], halves)
		check(all["after"], rt.Scalar(weft.Float32, -448))
		check(all["none"], rt.Zeros(weft.Float32, 0))
		wantSame(t, all["before"], weft.FromSlice(rt, []int8{7}))
	}

	var done, total int64
	path := fileOf(t, "q.safetensors", file)
	index := filepath.Join(filepath.Dir(path), indexName)
	writeIndex(t, index, map[string]string{"w": "q.safetensors"})
	for _, path := range []string{path, index} {
		f, err := arrayio.Open(t.Context(), path, widen, arrayio.WithProgress(func(d, n int64) { done, total = d, n }))
		must(t, err)
		defer f.Close()
		source, err := f.Source("w")
		must(t, err)
		for axis, want := range []*weft.Array{halves.Slice(weft.Range(3, 500)), halves.Slice(weft.All(), weft.Range(3, 500))} {
			chunk, err := source.Chunk(t.Context(), rt, axis, 3, 497)
			must(t, err)
			check(chunk, want)
		}
		_, err = f.Load(t.Context(), rt, "w")
		if must(t, err); done != 4*rows*width || total != done {
			t.Errorf("progress ended at %d of %d", done, total)
		}
		small, _ := open(t, weft.WithMemoryLimit(2*rows*width))
		_, err = f.Load(t.Context(), small, "w")
		wantError(t, err, weft.ErrOutOfMemory, "it needs 2.1 MiB")
	}
}

func TestFloat8Options(t *testing.T) {
	rt, _ := open(t)
	read := func(shape string, opts ...arrayio.Option) (*weft.Array, error) {
		file := safetensorsFile(object(tensor("w", "F8_E4M3", shape, "0,4")), "\x38\x80\x01\x7f")
		return arrayio.Read(t.Context(), rt, bytes.NewReader(file), 0, opts...)
	}
	x, err := read("4", arrayio.WithFloat8(weft.BFloat16))
	if must(t, err); !slices.EqualFunc(floats(t, x), []float64{1, math.Copysign(0, -1), 1.0 / 512, math.NaN()}, sameFloat) {
		t.Errorf("read %v", x)
	}
	_, err = read("4")
	wantError(t, err, weft.ErrUnsupported, "WithFloat8", "--float8")
	_, err = read("4", arrayio.WithFloat8(weft.Int32))
	wantError(t, err, weft.ErrArgument, "float type, not int32")
	_, err = read("4", arrayio.WithFloat8(200))
	wantError(t, err, weft.ErrArgument, "float type")
	_, err = read("1", arrayio.WithFloat8(weft.Float32))
	wantError(t, err, weft.ErrArgument, "takes 1 bytes, but its offsets cover 4")
}
