package arrayio_test

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/testkit/testenv"
)

// expectation is what NumPy or the safetensors library reads from a file.
type expectation struct {
	File, Error string
	Arrays      []struct {
		Name, DType, Hex string
		Shape            []int
	}
}

func TestFilesFromOtherLibraries(t *testing.T) {
	list, err := os.Open(testenv.Data(t, "formats", "expected.jsonl"))
	must(t, err)
	defer list.Close()
	for cases := json.NewDecoder(list); cases.More(); {
		var want expectation
		must(t, cases.Decode(&want))
		if filepath.Ext(want.File) == ".npy" {
			t.Run(want.File, want.check)
		} else {
			t.Run(want.File, want.checkArchive)
		}
	}
}

func (e expectation) checkRefusal(t *testing.T, err error, path string) {
	if e.Error == "EOFError" {
		wantError(t, err, io.EOF, path, "empty")
	} else {
		wantError(t, err, weft.ErrUnsupported, path, "pickle")
	}
}

func (e expectation) checkArchive(t *testing.T) {
	rt, _ := open(t)
	path := testenv.Data(t, "formats", e.File)
	all, err := arrayio.LoadAll(t.Context(), rt, path)
	if e.Error != "" {
		e.checkRefusal(t, err, path)
		return
	}
	if must(t, err); len(all) != len(e.Arrays) {
		t.Fatalf("read %d arrays, want %d", len(all), len(e.Arrays))
	}
	spell := strings.NewReplacer("BOOL", "bool", "BF", "bfloat", "F", "float", "I", "int", "U", "uint")
	for _, want := range e.Arrays {
		got := all[want.Name]
		if got.DType().String() != spell.Replace(want.DType) || !slices.Equal(got.Shape(), want.Shape) || hex.EncodeToString(raw(t, got)) != want.Hex {
			t.Errorf("read %v %v %x, want %v", got.DType(), got.Shape(), raw(t, got), want)
		}
	}
}

func (e expectation) check(t *testing.T) {
	rt, log := open(t)
	path := testenv.Data(t, "formats", e.File)
	_, err := arrayio.Load(t.Context(), rt, path)
	if e.Error != "" {
		e.checkRefusal(t, err, path)
		return
	}
	if warned := strings.Contains(log.String(), "more data follows"); warned != (len(e.Arrays) > 1) {
		t.Errorf("warned %q of a file with %d arrays", log, len(e.Arrays))
	}
	f, err := os.Open(path)
	must(t, err)
	defer f.Close()
	for _, want := range e.Arrays {
		got, err := arrayio.Read(t.Context(), rt, f, arrayio.NPY)
		must(t, err)
		data, err := hex.DecodeString(want.Hex)
		must(t, err)
		if want.DType == "bool" { // NumPy keeps any byte, and takes it for true
			for i := range data {
				data[i] = min(data[i], 1)
			}
		}
		if got.DType().String() != want.DType || !slices.Equal(got.Shape(), want.Shape) || !slices.Equal(raw(t, got), data) {
			t.Errorf("read %v %v %x, want %v", got.DType(), got.Shape(), raw(t, got), want)
		}
	}
}

func TestDataSets(t *testing.T) {
	rt, _ := open(t)
	for name, want := range map[string]string{ // the shapes and sums that NumPy finds
		"digits.csv.gz":     "[1797 65] 569788.0000",
		"iris.csv":          "[150 5] 2228.7000",
		"wine_data.csv":     "[178 14] 160142.2960",
		"breast_cancer.csv": "[569 31] 1056831.4596",
	} {
		x, err := arrayio.Load(t.Context(), rt, testenv.Data(t, "datasets", name))
		must(t, err)
		sum := 0.0
		for _, v := range floats(t, x) {
			sum += v
		}
		if got := fmt.Sprintf("%v %.4f", x.Shape(), sum); got != want {
			t.Errorf("%s gives %s, want %s", name, got, want)
		}
	}
}

// TestExchangeWithNumPy has NumPy read what weft writes and write it again in
// every form, and reads those.
func TestExchangeWithNumPy(t *testing.T) {
	interpreter := python(t)
	rt, _ := open(t)
	dir := t.TempDir()
	saved := make(map[string]*weft.Array)
	save := func(name string, x *weft.Array) {
		saved[name] = x
		must(t, arrayio.Save(t.Context(), filepath.Join(dir, name), x))
	}
	for _, dt := range dtype.All() {
		for i, x := range []*weft.Array{random(rt, dt), random(rt, dt, 0, 3), random(rt, dt, 2, 3, 4).Transpose(1, 2, 0).Flip(0)} {
			save(fmt.Sprintf("%v-%d.npy", dt, i), x)
		}
		if !dt.IsComplex() {
			save(dt.String()+"-table.csv", random(rt, dt, 200, 3))
		}
	}
	if out, err := exec.CommandContext(t.Context(), interpreter, filepath.Join("testdata", "exchange.py"), dir).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for name, want := range saved {
		paths, _ := filepath.Glob(filepath.Join(dir, strings.TrimSuffix(name, filepath.Ext(name))+".*.*"))
		if len(paths) < 2 {
			t.Errorf("NumPy wrote %v for %s", paths, name)
		}
		for _, path := range paths {
			got, err := arrayio.Load(t.Context(), rt, path)
			must(t, err)
			if filepath.Ext(name) == ".npy" && want.DType() != weft.BFloat16 {
				wantSame(t, got, want)
			} else if !slices.Equal(got.Shape(), want.Shape()) || !slices.EqualFunc(floats(t, got), floats(t, want), sameFloat) {
				t.Errorf("%s has other values than %s", filepath.Base(path), name)
			}
		}
	}
}

// TestArchivesWithPython has NumPy and the safetensors library read what weft
// writes and write it again, and reads that.
func TestArchivesWithPython(t *testing.T) {
	interpreter, dir := python(t), t.TempDir()
	rt, _ := open(t)
	metadata := map[string]string{"note": "<\"ü\">\n", "": ""}
	for _, form := range archiveForms {
		option := form.option
		if form.format == arrayio.Safetensors {
			option = arrayio.WithMetadata(metadata)
		}
		must(t, arrayio.SaveAll(t.Context(), filepath.Join(dir, form.file), assortment(rt, form.format), option))
	}
	if out, err := exec.CommandContext(t.Context(), interpreter, filepath.Join("testdata", "exchange_archives.py"), dir).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, name := range []string{"stored.stored.npz", "stored.zip64.npz", "deflated.deflated.npz", "plain.again.safetensors"} {
		f, err := arrayio.Open(t.Context(), filepath.Join(dir, name))
		must(t, err)
		defer f.Close()
		got, err := f.LoadAll(t.Context(), rt)
		must(t, err)
		if wantSameAll(t, got, assortment(rt, f.Format())); f.Format() == arrayio.Safetensors && !maps.Equal(f.Metadata(), metadata) {
			t.Errorf("the metadata became %q", f.Metadata())
		}
	}
	got, err := arrayio.Load(t.Context(), rt, filepath.Join(dir, "bfloat16.npz"))
	must(t, err)
	wantSame(t, got, assortment(rt, arrayio.Safetensors)["bfloat16-2"])
}

func python(t testing.TB) string {
	path := os.Getenv("WEFT_PYTHON")
	if path == "" {
		testenv.Skip(t, "WEFT_PYTHON does not name a Python with NumPy")
	}
	return path
}
