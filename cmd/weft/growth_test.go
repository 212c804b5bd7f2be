package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio"
)

// manyMembers has commands that use every member of an archive. Their files are those of writeMembers.
var manyMembers = map[string]string{
	"npz":         "run sum.weft all.npz",
	"safetensors": "run sum.weft all.safetensors",
	"shards":      "run sum.weft index.json",
	"save":        "run each.weft all.npz -o out.safetensors",
	"chunks":      "run each.weft all.safetensors --chunk 2",
	"devices":     "run each.weft all.safetensors --devices cpu:0,cpu:1",
	"explain":     "run each.weft all.npz --explain",
	"inspect":     "inspect index.json",
	"lost-shard":  "inspect lost.json",
}

// writeMembers returns a folder with n arrays in each kind of archive, and programs that read them all.
func writeMembers(t testing.TB, n int) (dir string) {
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	dir = t.TempDir() + "/"
	rt, err := weft.Open()
	check(err)
	defer rt.Close()
	x, names := weft.FromSlice(rt, []float32{1, 2, 3, 4}), make([]string, n)
	for i := range names {
		names[i] = fmt.Sprint("a", i)
	}
	save := func(file string, names []string) {
		arrays := make(map[string]*weft.Array)
		for _, name := range names {
			arrays[name] = x
		}
		check(arrayio.SaveAll(t.Context(), dir+file, arrays))
	}
	save("all.npz", names)
	save("all.safetensors", names)
	places, lost := make(map[string]string), make(map[string]string)
	for shard := range slices.Chunk(names, 100) {
		save(shard[0]+".safetensors", shard)
		for _, name := range shard {
			places[name], lost[name] = shard[0]+".safetensors", "absent.safetensors"
		}
	}
	for file, places := range map[string]any{"index.json": places, "lost.json": lost} {
		text, err := json.Marshal(map[string]any{"weight_map": places})
		check(err)
		check(os.WriteFile(dir+file, text, 0o666))
	}
	check(os.WriteFile(dir+"sum.weft", []byte(strings.Join(names, " + ")), 0o666))
	check(os.WriteFile(dir+"each.weft", []byte(strings.Join(names, " * 2, ")), 0o666))
	return dir
}

// cost runs a command in this process, and returns the bytes that it allocated and its time.
func cost(t testing.TB, dir, command string) (bytes, seconds float64) {
	t.Chdir(dir)
	root := newRootCommand()
	root.SetArgs(strings.Fields(command))
	root.SetOut(io.Discard)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	start := time.Now()
	if err := root.ExecuteContext(t.Context()); (err != nil) != strings.Contains(command, "lost") {
		t.Fatalf("%s: %v", command, err)
	} else if err != nil {
		_, _ = io.WriteString(io.Discard, err.Error())
	}
	runtime.ReadMemStats(&after)
	return float64(after.TotalAlloc - before.TotalAlloc), time.Since(start).Seconds()
}

// TestManyMembersTakeLinearWork counts allocated bytes, which show a list that is built
// again for each member. BenchmarkManyMembers also shows one that is only searched.
func TestManyMembersTakeLinearWork(t *testing.T) {
	const n, factor = 400, 4
	few, many := writeMembers(t, n), writeMembers(t, factor*n)
	for name, command := range manyMembers {
		small, _ := cost(t, few, command)
		large, _ := cost(t, many, command)
		if large > 1.5*factor*small {
			t.Errorf("%s: %d times the members allocate %.1f times as much", name, factor, large/small)
		}
	}
}

// BenchmarkManyMembers reports the time for 20,000 members over that for 5,000, which should be near 4.
func BenchmarkManyMembers(b *testing.B) {
	few, many := writeMembers(b, 5000), writeMembers(b, 20000)
	for name, command := range manyMembers {
		b.Run(name, func(b *testing.B) {
			var small, large float64
			for b.Loop() {
				_, seconds := cost(b, few, command)
				small += seconds
				_, seconds = cost(b, many, command)
				large += seconds
			}
			b.ReportMetric(0, "ns/op") // which would count both
			b.ReportMetric(1000*large/float64(b.N), "ms/20000")
			b.ReportMetric(large/small, "ratio")
		})
	}
}
