package arrayio_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio"
	"github.com/weft/weft/internal/testkit/testenv"
)

const indexName = "model.safetensors.index.json"

func writeIndex(t testing.TB, path string, places map[string]string) {
	t.Helper()
	text, err := json.MarshalIndent(map[string]any{"metadata": map[string]any{"total_size": int64(12345678901)}, "weight_map": places}, "", "  ")
	must(t, err)
	must(t, os.WriteFile(path, text, 0o666))
}

// checkpoint deals the arrays out to shards in a new folder, and returns the path of their index.
func checkpoint(t testing.TB, all arrays, count int) string {
	t.Helper()
	dir, places, shards := t.TempDir(), make(map[string]string), make(map[string]arrays)
	for i, name := range slices.Sorted(maps.Keys(all)) {
		shard := fmt.Sprintf("%d.safetensors", i%count)
		if shards[shard] == nil {
			shards[shard] = make(arrays)
		}
		places[name], shards[shard][name] = shard, all[name]
	}
	for name, members := range shards {
		file := encodeAll(t, arrayio.Safetensors, members, arrayio.WithMetadata(map[string]string{"format": "pt"}))
		must(t, os.WriteFile(filepath.Join(dir, name), file, 0o666))
	}
	writeIndex(t, filepath.Join(dir, indexName), places)
	return filepath.Join(dir, indexName)
}

func TestShardsAreOneArchive(t *testing.T) {
	rt, log := open(t)
	want := assortment(rt, arrayio.Safetensors)
	want["large"] = random(rt, weft.Float32, 1100, 1000)
	index := checkpoint(t, want, 4)
	text, err := os.ReadFile(index)
	must(t, err)
	for name, text := range map[string][]byte{
		indexName:                           text,
		"model.safetensors.index.fp16.json": append([]byte("\ufeff\r\n"), text...),
		indexName + ".gz":                   gzipped(t, text),
	} {
		path := filepath.Join(filepath.Dir(index), name)
		must(t, os.WriteFile(path, text, 0o666))
		f, err := arrayio.Open(t.Context(), path)
		must(t, err)
		defer f.Close()
		if got := fmt.Sprint(f.Format(), f.Metadata()); got != "safetensors map[format:pt total_size:12345678901]" {
			t.Errorf("%s is %s", name, got)
		}
		got, err := f.LoadAll(t.Context(), rt)
		must(t, err)
		wantSameAll(t, got, want)

		source, err := f.Source("large")
		must(t, err)
		chunk, err := source.Chunk(t.Context(), rt, 1, 7, 20)
		must(t, err)
		wantSame(t, chunk, want["large"].Slice(weft.All(), weft.Range(7, 27)))
		must(t, f.Close())
		_, err = source.Chunk(t.Context(), rt, 0, 0, 1)
		wantError(t, err, weft.ErrClosed)
	}
	if log.Len() > 0 {
		t.Errorf("warned %q", log)
	}
}

func TestShardsInACacheOfLinks(t *testing.T) {
	rt, _ := open(t)
	want := arrays{"a": random(rt, weft.Int8, 3), "b": random(rt, weft.Int16, 2)}
	blobs := filepath.Dir(checkpoint(t, want, 2))
	snapshot := filepath.Join(filepath.Dir(blobs), "snapshots", "main")
	must(t, os.MkdirAll(snapshot, 0o777))
	for i, name := range []string{indexName, "0.safetensors", "1.safetensors"} {
		blob := fmt.Sprint("5f3e", i)
		must(t, os.Rename(filepath.Join(blobs, name), filepath.Join(blobs, blob)))
		if err := os.Symlink(filepath.Join("..", "..", filepath.Base(blobs), blob), filepath.Join(snapshot, name)); err != nil {
			testenv.Skip(t, "there are no symbolic links: %v", err)
		}
	}
	t.Chdir(snapshot)
	for _, path := range []string{filepath.Join(snapshot, indexName), indexName} {
		got, err := arrayio.LoadAll(t.Context(), rt, path)
		must(t, err)
		wantSameAll(t, got, want)
	}
}

func TestFaultyShardSparesTheOthers(t *testing.T) {
	rt, _ := open(t)
	all := arrays{"a": random(rt, weft.Int8, 3), "b": random(rt, weft.Int16, 200)}
	whole := encodeAll(t, arrayio.Safetensors, arrays{"b": all["b"]})
	for _, c := range []struct {
		shard []byte // nil if it is missing
		kind  error
		says  string
	}{
		{nil, fs.ErrNotExist, ""},
		{whole[:len(whole)-1], weft.ErrArgument, "truncated"},
		{encodeAll(t, arrayio.Safetensors, arrays{"c": all["b"]}), weft.ErrArgument, "no tensor of that name"},
		{[]byte("version https://git-lfs"), weft.ErrUnsupported, "Git LFS"},
		{gzipped(t, whole), weft.ErrUnsupported, "plain safetensors"},
		{encodeAll(t, arrayio.NPZ, all), weft.ErrUnsupported, "plain safetensors"},
		{[]byte(`{"weight_map":{"b":"1.safetensors"}}`), weft.ErrArgument, "not a safetensors file"},
	} {
		index := checkpoint(t, all, 2)
		path := filepath.Join(filepath.Dir(index), "1.safetensors")
		if must(t, os.Remove(path)); c.shard != nil {
			must(t, os.WriteFile(path, c.shard, 0o666))
		}
		f, err := arrayio.Open(t.Context(), index)
		must(t, err)
		defer f.Close()
		_, err = f.LoadAll(t.Context(), rt)
		wantError(t, err, c.kind, indexName+`: member "b": shard "1.safetensors": `, c.says)
		_, err = f.Source("b")
		wantError(t, err, c.kind)
		a, err := f.Load(t.Context(), rt, "a")
		must(t, err)
		wantSame(t, a, all["a"])
	}
}

func TestIndexDecidesWhatShardsGive(t *testing.T) {
	rt, log := open(t)
	all := arrays{"a": random(rt, weft.Int8, 3), "b": random(rt, weft.Int16, 2)}
	index := checkpoint(t, all, 1)
	must(t, os.Mkdir(filepath.Join(filepath.Dir(index), "new"), 0o777))
	must(t, arrayio.SaveAll(t.Context(), filepath.Join(filepath.Dir(index), "new", "b.safetensors"), arrays{"b": all["a"]}))
	writeIndex(t, index, map[string]string{"a": "./0.safetensors", "b": "new/b.safetensors"})
	got, err := arrayio.LoadAll(t.Context(), rt, index)
	must(t, err)
	wantSameAll(t, got, arrays{"a": all["a"], "b": all["a"]})
	if !strings.Contains(log.String(), `shard "0.safetensors", such as "b"`) {
		t.Errorf("warned %q", log)
	}
}

func TestShardThatIsReplaced(t *testing.T) {
	rt, _ := open(t)
	index := checkpoint(t, arrays{"a": random(rt, weft.Int8, 4)}, 1)
	f, err := arrayio.Open(t.Context(), index)
	must(t, err)
	defer f.Close()
	must(t, arrayio.SaveAll(t.Context(), filepath.Join(filepath.Dir(index), "0.safetensors"), arrays{"a": random(rt, weft.Int8, 400)}))
	_, err = f.Load(t.Context(), rt, "a")
	wantError(t, err, weft.ErrArgument, "0.safetensors", "changed after it was opened")
}

func TestShardsHoldNoDescriptors(t *testing.T) {
	descriptors := func() int {
		entries, err := os.ReadDir("/proc/self/fd")
		if err != nil {
			testenv.Skip(t, "there is no list of open files")
		}
		return len(entries)
	}
	rt, _ := open(t)
	want := make(arrays)
	for i := range 200 {
		want[fmt.Sprint("w", i)] = rt.Scalar(weft.Int32, i)
	}
	index := checkpoint(t, want, len(want))
	before, most := descriptors(), 0
	got, err := arrayio.LoadAll(t.Context(), rt, index, arrayio.WithProgress(func(_, _ int64) { most = max(most, descriptors()) }))
	must(t, err)
	if wantSameAll(t, got, want); most == 0 || most > before+2 { // the index and one shard
		t.Errorf("%d files were open, and %d before", most, before)
	}
}

func TestIndexRefusals(t *testing.T) {
	rt, _ := open(t)
	outside := filepath.Join(filepath.Dir(checkpoint(t, arrays{"a": rt.Scalar(weft.Int8, 1)}, 1)), "0.safetensors")
	relative := filepath.Join("..", filepath.Base(filepath.Dir(outside)), "0.safetensors")
	for _, path := range []string{outside, relative, "sub/../" + relative, ""} {
		index := filepath.Join(t.TempDir(), indexName)
		writeIndex(t, index, map[string]string{"a": path})
		_, err := arrayio.Open(t.Context(), index)
		wantError(t, err, weft.ErrArgument, "within its folder")
	}
	for _, c := range []struct {
		text string
		kind error
		says string
	}{
		{`{"model_type": "gpt2"}`, weft.ErrUnsupported, "no weight_map"},
		{`{"weight_map": {"a": 1}}`, weft.ErrArgument, "no valid index"},
		{`{"weight_map": {"a": "0.safe`, weft.ErrArgument, "unexpected end"},
		{`{"weight_map": {"a": "."}}`, weft.ErrArgument, "not a regular file"},
		{`{"weight_map": {}}`, weft.ErrArgument, "holds none"},
	} {
		_, err := arrayio.Load(t.Context(), rt, fileOf(t, indexName, []byte(c.text)))
		wantError(t, err, c.kind, c.says)
	}
	_, err := arrayio.ReadAll(t.Context(), rt, bytes.NewReader([]byte(`{"weight_map": {"a": "0.safetensors"}}`)), arrayio.Safetensors)
	wantError(t, err, weft.ErrUnsupported, "by its path")
}
