package lang

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/random"
)

func TestDrawsAreThoseOfPackageRandom(t *testing.T) {
	f := newFixture(t)
	keys, m, v := random.Split(random.Key(f.rt, 8), 2), f.inputs["m"].(*array), f.inputs["v"].(*array)
	key := keys[0]
	for text, x := range map[string]*array{
		"np.random.rand(2, 3)":                      random.Uniform(key, weft.Float64, 0, 1, 2, 3),
		"random.random()":                           random.Uniform(key, weft.Float64, 0, 1),
		"random.rand(2) - random.rand(2)":           random.Uniform(key, weft.Float64, 0, 1, 2).Sub(random.Uniform(keys[1], weft.Float64, 0, 1, 2)),
		"random.uniform(-1, m + 1, dtype=float32)":  random.Uniform(key, weft.Float32, -1, m.Add(1)),
		"numpy.random.randn(3)":                     random.Normal(key, weft.Float64, 3),
		"random.standard_normal(m.shape)":           random.Normal(key, weft.Float64, 2, 3),
		"random.normal(size=2, dtype=float16)":      random.Normal(key, weft.Float16, 2),
		"random.normal(v, 2)":                       random.Normal(key, weft.Float64, 3).Mul(2).Add(v),
		"random.randint(10, size=4)":                random.RandInt(key, weft.Int64, 0, 10, 4),
		"random.integers(v, 9, (2, 3), dtype=int8)": random.RandInt(key, weft.Int8, v, 9, 2, 3),
		"random.bernoulli(0.5, 6)":                  random.Bernoulli(key, 0.5, 6),
		"random.permutation(7)":                     random.Permutation(key, 7),
		"random.permutation(m, axis=1)":             m.Take(random.Permutation(key, 3), 1),
		"random = v; random.sum() + random.size":    v.Sum().Add(3),
	} {
		if err := f.rt.Seed(8); err != nil {
			t.Fatal(err)
		}
		f.expect(t, text, fmt.Sprint(x.DType(), layout.Shape(x.Shape()), " ", strings.Join(strings.Fields(x.String()), " ")))
	}
}

func TestMistakesInDraws(t *testing.T) {
	f := newFixture(t)
	for text, want := range map[string]string{
		"np.random.seed(0); 1":       "--seed",
		"randn(3)":                   "write random.randn",
		"random.nromal(3)":           `did you mean "random.normal"`,
		"random.normal(0, -1)":       "scale must be at least 0",
		"random.normal(m, size=3)":   "cannot broadcast (2, 3) to (3,)",
		"random.normal(m, m.T)":      "do not broadcast",
		"random.randint(0)":          "no integers from 0 up to 0",
		"random.permutation(m, 2)":   "axis 2",
		"random.uniform(dtype=int8)": "needs a float type",
	} {
		if _, err := f.run(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
