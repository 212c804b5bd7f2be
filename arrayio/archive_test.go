package arrayio_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio"
	"github.com/weft/weft/internal/ir/dtype"
)

type arrays = map[string]*weft.Array

// archiveForms are the ways to write named arrays.
var archiveForms = []struct {
	file   string
	format arrayio.Format
	option arrayio.Option
}{
	{"stored.npz", arrayio.NPZ, nil},
	{"deflated.npz", arrayio.NPZ, arrayio.WithCompression()},
	{"plain.safetensors", arrayio.Safetensors, nil},
}

func encodeAll(t testing.TB, f arrayio.Format, all arrays, opts ...arrayio.Option) []byte {
	t.Helper()
	var file bytes.Buffer
	must(t, arrayio.WriteAll(t.Context(), &file, f, all, opts...))
	return file.Bytes()
}

// assortment has every type that f keeps, as a scalar, an empty array and a view.
func assortment(rt *weft.Runtime, f arrayio.Format) arrays {
	all := arrays{"layer/ü.npy": random(rt, weft.Uint8, 3)}
	for _, dt := range dtype.All() {
		if f == arrayio.Safetensors && dt != weft.Complex128 || f != arrayio.Safetensors && dt != weft.BFloat16 {
			for i, x := range []*weft.Array{random(rt, dt), random(rt, dt, 0, 3), random(rt, dt, 3, 5, 7).Transpose(1, 2, 0).Flip(0)} {
				all[fmt.Sprint(dt, "-", i)] = x
			}
		}
	}
	return all
}

func wantSameAll(t testing.TB, got, want arrays) {
	t.Helper()
	if a, b := slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want)); !slices.Equal(a, b) {
		t.Fatalf("the members are %q, want %q", a, b)
	}
	for name, x := range want {
		wantSame(t, got[name], x)
	}
}

func TestArchivesFromFilesAndStreams(t *testing.T) {
	rt, log := open(t)
	for _, form := range archiveForms {
		large := arrays{"a": random(rt, weft.Int8, 5), "b": random(rt, weft.Int16, 2200000), "c": random(rt, weft.Bool, 9)}
		for _, want := range []arrays{{}, assortment(rt, form.format), large} {
			data := encodeAll(t, form.format, want, form.option)
			afterOther := bytes.NewReader(append([]byte("other"), data...))
			_, _ = afterOther.Seek(5, io.SeekStart)
			for _, r := range []io.Reader{afterOther, bytes.NewBuffer(data), bytes.NewReader(gzipped(t, data))} {
				got, err := arrayio.ReadAll(t.Context(), rt, r, 0)
				must(t, err)
				wantSameAll(t, got, want)
			}
			path := filepath.Join(t.TempDir(), form.file)
			must(t, arrayio.SaveAll(t.Context(), path, want, form.option))
			if saved, _ := os.ReadFile(path); !bytes.Equal(saved, data) {
				t.Errorf("%s differs from one write to the next", form.file)
			}
			got, err := arrayio.LoadAll(t.Context(), rt, path)
			must(t, err)
			wantSameAll(t, got, want)
		}
	}
	if log.Len() > 0 {
		t.Errorf("warned %q", log)
	}
}

// counted counts the bytes that are read from it.
type counted struct {
	io.ReaderAt
	n int
}

func (c *counted) ReadAt(p []byte, offset int64) (int, error) {
	c.n += len(p)
	return c.ReaderAt.ReadAt(p, offset)
}

func TestOneMemberLoadsAlone(t *testing.T) {
	rt, _ := open(t)
	all := arrays{"a": random(rt, weft.Int8, 1<<20), "b": random(rt, weft.Int8, 100), "c": random(rt, weft.Int8, 1<<20)}
	for _, form := range archiveForms {
		data := encodeAll(t, form.format, all, form.option)
		r := &counted{ReaderAt: bytes.NewReader(data)}
		f, err := arrayio.OpenReader(t.Context(), io.NewSectionReader(r, 0, int64(len(data))), form.format)
		must(t, err)
		b, err := f.Load(t.Context(), rt, "b")
		must(t, err)
		if wantSame(t, b, all["b"]); r.n > len(data)/10 {
			t.Errorf("%s: read %d of %d bytes", form.file, r.n, len(data))
		}
		_, err = f.Load(t.Context(), rt, "d")
		wantError(t, err, weft.ErrArgument, `"d"`, `"a", "b", "c"`)
		_, err = arrayio.Read(t.Context(), rt, bytes.NewReader(data), form.format)
		wantError(t, err, weft.ErrArgument, "one array", `"a", "b", "c"`)
		must(t, f.Close())
		_, err = f.Load(t.Context(), rt, "b")
		wantError(t, err, weft.ErrClosed)
	}
}

func TestFileIsShared(t *testing.T) {
	rt, _ := open(t)
	for _, form := range archiveForms {
		all := assortment(rt, form.format)
		f, err := arrayio.Open(t.Context(), fileOf(t, form.file, encodeAll(t, form.format, all, form.option)))
		must(t, err)
		members := f.Members()
		got, errs := make([]*weft.Array, len(members)), make([]error, len(members))
		var loads sync.WaitGroup
		for i, m := range members {
			loads.Go(func() { got[i], errs[i] = f.Load(t.Context(), rt, m.Name) })
		}
		loads.Wait()
		must(t, f.Close())
		for i, m := range members {
			must(t, errs[i])
			if wantSame(t, got[i], all[m.Name]); m.DType != got[i].DType() || m.Shape == nil || !slices.Equal(m.Shape, got[i].Shape()) {
				t.Errorf("%s is described as %v", form.file, m)
			}
		}
	}
}

func TestStreamGoesOnlyForward(t *testing.T) {
	rt, _ := open(t)
	all := arrays{"a": random(rt, weft.Int8, 3), "b": random(rt, weft.Int8, 4)}
	f, err := arrayio.OpenReader(t.Context(), bytes.NewBuffer(encodeAll(t, arrayio.Safetensors, all)), 0)
	must(t, err)
	b, err := f.Load(t.Context(), rt, "b")
	must(t, err)
	wantSame(t, b, all["b"])
	_, err = f.Load(t.Context(), rt, "a")
	wantError(t, err, weft.ErrArgument, "only once")
}

func TestArchiveOverTheMemoryLimit(t *testing.T) {
	roomy, _ := open(t)
	zeros := roomy.Zeros(weft.Uint8, 600<<10)
	all := arrays{"a": zeros, "b": zeros, "huge": roomy.Zeros(weft.Uint8, 2<<20)}
	for _, form := range archiveForms {
		rt, _ := open(t, weft.WithMemoryLimit(1<<20))
		f, err := arrayio.OpenReader(t.Context(), bytes.NewReader(encodeAll(t, form.format, all, form.option)), 0)
		must(t, err)
		_, err = f.LoadAll(t.Context(), rt)
		wantError(t, err, weft.ErrOutOfMemory, `member "huge"`, "2.0 MiB", "1.0 MiB")
		_, err = f.LoadAll(t.Context(), rt, "a", "b")
		wantError(t, err, weft.ErrOutOfMemory, "2 members", "1.2 MiB", "1.0 MiB")
		if peak := rt.DefaultDevice().Allocator().Stats().Peak; peak > 0 {
			t.Errorf("%s: %d bytes were allocated", form.file, peak)
		}
		_, err = f.LoadAll(t.Context(), rt, "a", "a")
		must(t, err)
		_, err = arrayio.ReadAll(t.Context(), rt, io.MultiReader(strings.NewReader("PK\x03\x04"), endless{}), 0)
		wantError(t, err, weft.ErrOutOfMemory, "1.0 MiB")
	}
}

func TestEveryTruncatedArchiveIsRefused(t *testing.T) {
	rt, _ := open(t)
	for _, form := range archiveForms {
		data := encodeAll(t, form.format, arrays{"a": random(rt, weft.Int16, 5), "b": random(rt, weft.Bool, 3)}, form.option)
		for size := 1; size < len(data); size++ {
			for _, r := range []io.Reader{bytes.NewReader(data[:size]), bytes.NewBuffer(data[:size])} {
				_, err := arrayio.ReadAll(t.Context(), rt, r, form.format)
				wantError(t, err, weft.ErrArgument, "truncated")
			}
		}
	}
}

func TestArchiveProgressAndCancellation(t *testing.T) {
	rt, _ := open(t)
	x := weft.FromSlice(rt, make([]int8, 1<<20))
	for _, form := range archiveForms {
		path := fileOf(t, form.file, encodeAll(t, form.format, arrays{"a": x, "b": x, "c": x}, form.option))
		ctx, cancel := context.WithCancel(t.Context())
		var last int64
		active := rt.DefaultDevice().Allocator().Stats().Active
		_, err := arrayio.LoadAll(ctx, rt, path, arrayio.WithProgress(func(done, total int64) {
			if done <= last || total != 3<<20 {
				t.Errorf("%s: progress went from %d to %d of %d", form.file, last, done, total)
			}
			if last = done; done >= 2<<20 {
				cancel()
			}
		}))
		cancel()
		wantError(t, err, context.Canceled, path, `member "b"`)
		if now := rt.DefaultDevice().Allocator().Stats().Active; now > active {
			t.Errorf("%s: %d bytes stay allocated", form.file, now-active)
		}
	}
}

func TestFailedSaveAllChangesNothing(t *testing.T) {
	rt, _ := open(t)
	x := random(rt, weft.Int8, 4)
	for _, c := range []struct {
		file   string
		all    arrays
		option arrayio.Option
		kind   error
		says   string
	}{
		{"x.npy", arrays{"a": x, "b": x}, nil, weft.ErrArgument, "one array, not 2"},
		{"x.npz", arrays{"a": x, "b": x.Reshape(3)}, nil, weft.ErrShape, `array "b"`},
		{"x.npz", arrays{"a": x, "b": nil}, nil, weft.ErrArgument, `array "b"`},
		{"x.npz", arrays{"a\x00b": x}, nil, weft.ErrArgument, "cannot be named"},
		{"x.npz", arrays{"a": x}, arrayio.WithMetadata(map[string]string{"k": "v"}), weft.ErrUnsupported, "metadata"},
		{"x.safetensors", arrays{"__metadata__": x}, nil, weft.ErrArgument, "cannot be named"},
		{"x.safetensors", arrays{"\xff": x}, nil, weft.ErrArgument, "cannot be named"},
		{"x.safetensors", arrays{"a": x}, arrayio.WithMetadata(map[string]string{"k": "\xff"}), weft.ErrArgument, "UTF-8"},
	} {
		path := fileOf(t, c.file, []byte("old"))
		wantError(t, arrayio.SaveAll(t.Context(), path, c.all, c.option), c.kind, c.says)
		data, _ := os.ReadFile(path)
		if entries, _ := os.ReadDir(filepath.Dir(path)); string(data) != "old" || len(entries) != 1 {
			t.Errorf("the file holds %q, in a directory of %v", data, entries)
		}
	}
}
