package bench

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/internal/testkit/testenv"
)

// shrunk returns c on small inputs. Lengths that were equal stay so.
func shrunk(c Case) Case {
	c.Shapes = slices.Clone(c.Shapes)
	for i, shape := range c.Shapes {
		c.Shapes[i] = nil
		for _, n := range shape {
			c.Shapes[i] = append(c.Shapes[i], min(n, 5+n%31))
		}
	}
	if c.Formula == "cnn_step" { // its images have four times the side of the linear layer's weight
		copy(c.Shapes[0][2:], []int{2, 3})
		copy(c.Shapes[6][2:], []int{8, 12})
	}
	return c
}

func TestTableIsWellFormed(t *testing.T) {
	names, used := map[string]bool{}, map[string]bool{}
	for _, c := range cases() {
		if names[c.Name] {
			t.Errorf("two cases are named %s", c.Name)
		}
		if !slices.Contains([]mode{"", eager, first, start, pmap}, c.Mode) {
			t.Errorf("%s has the unknown mode %q", c.Name, c.Mode)
		}
		if !slices.Contains([]structure{"", symmetric, definite}, c.Matrix) {
			t.Errorf("%s has the unknown kind of matrix %q", c.Name, c.Matrix)
		}
		if c.Group == "" {
			t.Errorf("%s has no group", c.Name)
		}
		names[c.Name], used[c.Formula] = true, true
	}
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(formulas)), maps.Keys(families)) {
		if !used[name] {
			t.Errorf("no case uses the formula %s", name)
		}
	}
}

func TestEveryCaseIsRightOnSmallInputs(t *testing.T) {
	for _, c := range cases() {
		t.Run(c.Name, func(t *testing.T) {
			r, err := shrunk(c).Measure(t.Context(), open(t), 0)
			if err != nil {
				t.Fatal(err)
			}
			if r.Case != c.Name || r.Best > r.Median {
				t.Errorf("got %+v", r)
			}
		})
	}
}

func TestPeersComputeTheSame(t *testing.T) {
	python := os.Getenv("WEFT_PYTHON")
	if python == "" {
		testenv.Skip(t, "WEFT_PYTHON does not name a Python with NumPy")
	}
	var requests, stderr bytes.Buffer
	var wants []expected
	for _, c := range cases() {
		c = shrunk(c)
		w := mustLoad(t, c)
		var data [][]float64
		var dtypes []string
		for i, input := range w.inputs {
			data, dtypes = append(data, input.data), append(dtypes, w.args[i].DType().String())
		}
		if err := json.NewEncoder(&requests).Encode(map[string]any{"formula": c.Formula, "shapes": c.Shapes, "data": data, "dtypes": dtypes, "options": c.Options}); err != nil {
			t.Fatal(err)
		}
		wants = append(wants, w.reference(w.inputs))
	}

	cmd := exec.CommandContext(t.Context(), python, "testdata/evaluate.py")
	cmd.Env, cmd.Stdin, cmd.Stderr = append(os.Environ(), "PYTHONPATH=../.."), &requests, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %s", err, &stderr)
	}
	answers := json.NewDecoder(bytes.NewReader(out))
	for i, want := range wants {
		var got struct {
			Shape []int
			Data  []float64
		}
		if err := answers.Decode(&got); err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(got.Shape, want.shape) {
			t.Errorf("%s: the peers give shape %v, not %v", cases()[i].Name, got.Shape, want.shape)
		} else if _, err := want.compare(got.Data, 1e-14); err != nil {
			t.Errorf("%s: %v", cases()[i].Name, err)
		}
	}
}

func TestSelect(t *testing.T) {
	for pattern, want := range map[string]string{
		"add_16":                  "add_16",
		"tiny,pmap":               "add_16 add_16_eager affine_3x3 pmap_3 pmap_4M",
		"first_[gs]*":             "first_gelu first_softmax",
		"gelu_1M, add_16,gelu_?M": "add_16 gelu_1M",
	} {
		chosen, err := Select(pattern)
		var names []string
		for _, c := range chosen {
			names = append(names, c.Name)
		}
		if got := strings.Join(names, " "); err != nil || got != want {
			t.Errorf("Select(%q) = %q, %v; want %q", pattern, got, err, want)
		}
	}
	for pattern, want := range map[string]string{
		"":            `no case matches ""`,
		"add_16,gleu": `no case matches "gleu"; the cases are add_16, `,
		"add_[":       "syntax error",
	} {
		if _, err := Select(pattern); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Select(%q) fails with %v; want %q", pattern, err, want)
		}
	}
}
