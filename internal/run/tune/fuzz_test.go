package tune_test

import (
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/run/tune"
	"github.com/weft/weft/internal/testkit/testrt"
)

// FuzzFile loads any text, and then any parameters in records that do match, and runs their kernels.
func FuzzFile(f *testing.F) {
	rt := testrt.Open(f, weft.WithDefaultDevice("cpu"), weft.WithLogger(slog.New(slog.DiscardHandler)))
	data := make([]float32, 67*131)
	for i := range data {
		data[i] = float32(i%13 - 6) // so that no order of adding rounds
	}
	x := weft.FromSlice(rt, data, 67, 131)
	compute := func(t testing.TB) (all []float32) {
		for _, y := range []*weft.Array{x.Sum(0), x.Sum(1), x.Add(x.Flip()), x.MatMul(x.Transpose())} {
			values, err := weft.ToSlice[float32](y)
			if y.Free(); err != nil {
				t.Fatal(err)
			}
			all = append(all, values...)
		}
		return all
	}
	want, path := compute(f), filepath.Join(f.TempDir(), "tuning.json")
	tuner, err := rt.Optimize(weft.TuneConfig{Path: path, MaxTrials: 1})
	compute(f)
	if err != nil || tuner.Close() != nil {
		f.Fatal("cannot make the records:", err)
	}
	saved, _ := os.ReadFile(path)
	for _, params := range []string{
		`{}`, `{"unroll":0,"stream":1,"prefetch":4096,"pack":0}`, `{"grain":-3,"panel":-2,"threads":32}`, `{"grain":3,"jam":-1,"rows":1}`,
		`{"width":0}`, `{"width":32,"lane":1}`, `{"lane":-1,"rows":9223372036854775807}`, `{"grain":1024}`,
	} {
		f.Add(saved, []byte(params))
	}
	f.Add([]byte(`{"format":"weft-tuning","version":1,"records":[null]}`), []byte(`{"lane":0}`))

	f.Fuzz(func(t *testing.T, text, params []byte) {
		var file tune.File
		if err := json.Unmarshal(saved, &file); err != nil {
			t.Fatal(err)
		}
		for _, r := range file.Records {
			_ = json.Unmarshal(params, &r.Params) // over the defaults, as far as it goes
		}
		changed, _ := json.Marshal(file)
		for _, text := range [][]byte{text, changed} {
			rt.ClearTuning()
			if err := os.WriteFile(path, text, 0o600); err != nil {
				t.Fatal(err)
			}
			if tuner, err := rt.Optimize(weft.TuneConfig{Path: path, NoSearch: true}); err == nil {
				if got := compute(t); tuner.Close() != nil || !slices.Equal(got, want) {
					t.Fatalf("wrong results under\n%s", text)
				}
			}
		}
	})
}
