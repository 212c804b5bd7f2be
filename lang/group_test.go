package lang

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
)

// groupFixture has sharded inputs x and i, and replicated ones w and y. All hold small
// integers, so the order of a sum does not show.
type groupFixture struct {
	rt     *weft.Runtime
	group  *weft.Group
	inputs Inputs
}

func newGroupFixture(t *testing.T, devices, rows int) groupFixture {
	t.Helper()
	rt := testrt.Open(t, weft.WithCPUDevices(devices), weft.WithDefaultDevice("cpu"))
	group, err := rt.Group(rt.Devices()[:devices]...)
	if err != nil {
		t.Fatal(err)
	}
	scrambled := func(shape ...int) *array {
		return rt.Arange(weft.Float64, shape[0]*shape[1]).Mul(7).Mod(11).Reshape(shape...)
	}
	return groupFixture{rt, group, Inputs{
		"x": scrambled(rows, 4), "i": rt.Arange(weft.Int64, rows).Mod(4), "w": scrambled(4, 3), "y": scrambled(rows, 4),
	}}
}

// run describes the results of a script on the group, or on one device.
func (f groupFixture) run(t *testing.T, text string, across bool) (string, error) {
	t.Helper()
	s, err := Parse("", text)
	if err != nil {
		t.Fatal(err)
	}
	p := s.Compile(f.rt)
	if across {
		sharded := []string{"x"}
		if s.Reads("i") {
			sharded = append(sharded, "i")
		}
		p = p.Across(f.group, sharded...)
	}
	results, err := p.Call(t.Context(), f.inputs)
	var all strings.Builder
	for _, r := range results {
		fmt.Fprintln(&all, r.Name, r.Array.DType(), r.Array.Shape(), r.Array)
		r.Array.Free()
	}
	return all.String(), err
}

func (f groupFixture) checkAgrees(t *testing.T, texts []string) {
	t.Helper()
	for _, text := range texts {
		want, err := f.run(t, text, false)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := f.run(t, text, true); err != nil || got != want {
			t.Errorf("%s gives\n%s%v\nbut on one device\n%s", text, got, err, want)
		}
	}
}

func TestGroupAgreesWithOneDevice(t *testing.T) {
	rowWise := []string{
		"x", "x * 2 + w[:, 0], w, sum(w)", "x.T", "x @ w", "w.T @ x.T", "x @ w[:, 0]",
		"x - mean(x, axis=1, keepdims=True)", "argmax(x, axis=1), var(x, axis=1)", "softmax(x) > 0.3",
		"sort(x, axis=1), argsort(x.T, axis=0)", "top_k(x, 2)", "cumsum(x, axis=1)", "diff(x)",
		"x[:, [2, 0]], x[:, ::-1], x[:, 1]", "take_along_axis(x, i[:, None], axis=1)", "w[i] + x[:, :3]",
		"x.reshape(-1, 2, 2), x.reshape(-1), x.reshape(len(x), -1), x[None]", "repeat(x, 2, axis=0)",
		"concat([x, x * 2, ones((len(x), 1))], axis=1)", "stack([x, -x])", "roll(x, 1, axis=1)", "pad(x, ((0, 0), (1, 2)))",
		"x.at[:, 0].set(5), x.at[:, [1, 1]].add(x[:, :2])", "put_along_axis(x, i[:, None], 0, axis=1)",
		"argmin(sum((x[:, None] - w.T) ** 2, axis=2), axis=1)", "where(x > 3, x, zeros_like(x)) / x.shape[1]",
	}
	collected := []string{
		"psum(sum(x)), pmax(max(x, axis=0)), pmin(min(x))", "psum(x.T @ x)", "psum(any(x < 0))", "psum(len(x)) + x",
		"x - psum(sum(x, axis=0)) / psum(len(x))", "pmean(max(x) * 0 + 3), pmean(x.shape[1])",
		"sort(all_gather(x), axis=0) + y", "all_gather(x.T, axis=-1)", "max(all_gather(max(x)))", "psum(zeros(4).at[i].add(x[:, 0]))",
	}
	for _, size := range [][2]int{{1, 1}, {2, 6}, {3, 3}, {4, 5}} {
		t.Run(fmt.Sprintf("%d devices, %d rows", size[0], size[1]), func(t *testing.T) {
			f := newGroupFixture(t, size[0], size[1])
			if f.checkAgrees(t, rowWise); size[1]%size[0] == 0 {
				f.checkAgrees(t, collected)
			}
		})
	}
}

func TestGroupRefusesPartsOfAnswers(t *testing.T) {
	cases := map[string]string{ // § marks the place
		"§sum(x)": "put psum(...) around it", "x - §mean(x, axis=0)": "put pmean(...)", "x.T §@ x": "psum", "x §@ x.T": "matmul",
		"§argmax(x)": "all_gather", "§sort(x, axis=0)": "sort", "§cumsum(x, axis=0)": "cumulative_sum",
		"x§[0]": "rows", "x§[:2]": "rows", "x§[::-1]": "rows", "x§[i]": "rows", "§roll(x, 1, axis=0)": "roll",
		"§concat([x, x])": "concat", "§reshape(x.T, -1)": "reshape", "§reshape(x, (2, -1))": "reshape", "§tril(x)": "tril", "§diagonal(x)": "diagonal",
		"x §+ y": "shard every input", "x §+ x.T": "add", "x[:, 0] §+ arange(len(x))": "positions", "x.at§[0].set(1)": "rows",
		"x / §len(x)": "psum(len(x))", "psum(sum(x)) / §len(x)": "psum(len(x))", "x.§size": "number of rows",
		"psum(sum(x)) / sum(§ones_like(x))": "number of rows", "§zeros_like(x)": "number of rows", "§reshape(x, (4, -1))": "number of rows",
		"§reshape(cumsum(reshape(x, (4, -1)), axis=1), (-1, 4))": "number of rows", "§reshape(x, (4, 2, 2))": "only its share",
		"§dot(x, random.normal(size=4))": "its own random numbers",
	}
	for _, devices := range []int{2, 4} {
		f := newGroupFixture(t, devices, 4)
		for marked, want := range cases {
			before, after, _ := strings.Cut(marked, "§")
			_, err := f.run(t, before+after, true)
			if mistake, ok := errors.AsType[*Error](err); !ok || mistake.Column != len(before)+1 || !strings.Contains(err.Error(), want) {
				t.Errorf("on %d devices %s fails with %v; want %q", devices, marked, err, want)
			}
		}
	}
}

func TestGroupChecksItsInputs(t *testing.T) {
	for want, c := range map[string]struct {
		rows int
		text string
	}{
		"5 rows do not divide evenly among 2 devices": {5, "psum(sum(x))"},
		"does not have a row for each of 2 devices":   {1, "x"},
		`cannot shard "x"`:                            {2, "w"},
	} {
		if _, err := newGroupFixture(t, 2, c.rows).run(t, c.text, true); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s fails with %v; want %q", c.text, err, want)
		}
	}
	f := newGroupFixture(t, 1, 1)
	f.group = nil
	if _, err := f.run(t, "x", true); !errors.Is(err, weft.ErrArgument) {
		t.Errorf("a nil group gives %v", err)
	}
}

// onlySource hides that its source is an array.
type onlySource struct{ weft.Source }

func TestSourcesStandForArrays(t *testing.T) {
	const text = "x @ w, sum(w)"
	f := newGroupFixture(t, 4, 5)
	want, err := f.run(t, text, false)
	if err != nil {
		t.Fatal(err)
	}
	for name, x := range f.inputs {
		f.inputs[name] = onlySource{x.(*array)}
	}
	for _, across := range []bool{false, true} {
		if got, err := f.run(t, text, across); err != nil || got != want {
			t.Errorf("across: %v: got\n%s%v\nwant\n%s", across, got, err, want)
		}
	}
}
