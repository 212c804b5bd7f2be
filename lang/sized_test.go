package lang

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

func compile(t *testing.T, rt *weft.Runtime, text string) *Program {
	t.Helper()
	s, err := Parse("", text)
	if err != nil {
		t.Fatal(err)
	}
	return s.Compile(rt)
}

// only returns the one result of a call, or an array that carries its failure.
func only(t *testing.T, p *Program, inputs Inputs) *array {
	results, err := p.Call(t.Context(), inputs)
	if err != nil {
		return weft.FromRaw(p.rt, weft.Bool, nil, func([]byte) error { return err })
	}
	return results[0].Array
}

// expectMistake checks that err is of some kind, has a place, and says some words.
func expectMistake(t *testing.T, err, kind error, parts ...string) {
	t.Helper()
	_, located := errors.AsType[*Error](err)
	if !located || !errors.Is(err, kind) || slices.ContainsFunc(parts, func(words string) bool { return !strings.Contains(err.Error(), words) }) {
		t.Errorf("got the error %v, want an *Error for %v with %q", err, kind, parts)
	}
}

func TestStatedSizes(t *testing.T) {
	f := newFixture(t)
	f.expect(t, "nonzero(m > 3, size=3, fill_value=-1)", "int64 (3,) [ 1 1 -1]; int64 (3,) [ 1 2 -1]")
	f.expect(t, "extract(m > 3, m, size=3, fill_value=nan), bincount(abs(v), length=5), unique(v, size=4), where(v > 2, size=2)[0]",
		"float32 (3,) [ 4. 5. nan]; int64 (5,) [0 1 1 1 0]; int32 (4,) [-1 2 3 -1]; int64 (2,) [0 0]")
	_, err := f.run("flatnonzero(m, size=4)")
	wefttest.ExpectError(t, err, weft.ErrShape, "there are 5 results")
}

func TestRandomCutsAgreeWithNumPy(t *testing.T) {
	statements := strings.Split(`A = B[B % 3 > 0]
A = unique(concat([B, C]))
A, B = unique_counts(C % 4)
A = cumsum(B) % 7
A = bincount(B % 5, minlength=2)
A = flatnonzero(B > sum(C) % 4)
A = (B[:, None] @ C[None]).sum(1) % 11
A = sort(B)[::-1] + count_nonzero(C > 1)
A = concat([B[B > 1], [1, len(C[C > 1])]])
A = B + 0; A[A > 2] = cumsum(A[A > 2]) % 9
A = unique_inverse(B).inverse_indices[B > 0]
A = B[flatnonzero(B > 1)[::-1]]
for i in range(2): A = (A * 2 + sum(B) + i) % 13`, "\n")
	r, texts := rand.New(rand.NewPCG(7, 8)), make([]string, testenv.Scale(40, 2000))
	for i := range texts {
		texts[i] = "a = int64(v) + 1; b = int64(m).ravel(); c = arange(9) * 5 % 7\n"
		for range 2 + r.IntN(7) {
			names := mapped(r.Perm(3), func(i int) string { return "abc"[i : i+1] })
			texts[i] += strings.NewReplacer("A", names[0], "B", names[r.IntN(3)], "C", names[2]).Replace(wefttest.OneOf(r, statements...)) + "\n"
		}
		texts[i] += "a, b, c"
	}
	newFixture(t).expectAsPython(t, texts)
}

func TestPiecesAreKeptForEachLength(t *testing.T) {
	rt := testrt.Open(t)
	p, x := compile(t, rt, "y = x[x < k]; y[y % 2 == 1] * len(y) + x[x < k][1]"), rt.Arange(weft.Int64, 8)
	callAll := func() {
		var wg sync.WaitGroup
		for k, want := range map[int64][]int64{2: {3}, 4: {5, 13}, 5: {6, 16}, 8: {9, 25, 41, 57}} {
			wg.Go(func() {
				limit := weft.FromSlice(rt, []int64{k})
				got := only(t, p, Inputs{"x": x, "k": limit})
				wefttest.Expect(t, got, want...)
				freeAll([]*array{limit, got})
			})
		}
		wg.Wait()
	}
	callAll()
	before := rt.Stats().Traces
	if callAll(); rt.Stats().Traces != before {
		t.Errorf("lengths that had been seen took %d traces", rt.Stats().Traces-before)
	}
	x.Free()
	wefttest.ExpectActive(t, rt, 0)
}

func TestExplainShowsPiecesThatShareCostlyWork(t *testing.T) {
	f := newFixture(t)
	text, err := compile(t, f.rt, "y = m.T @ m\nrows = y[max(y, axis=1) > 20]\nunique(rows)").Explain(t.Context(), f.inputs)
	if err != nil {
		t.Fatal(err)
	}
	for words, want := range map[string]int{
		"piece 1: ": 1, "cut at line 2, where a length turns out to be 2": 1, "cut at line 3, where a length turns out to be 5": 1,
		"piece 3, the last: ": 1, "fuses   matmul": 1, "fuses   sort": 1,
	} {
		if got := strings.Count(text, words); got != want {
			t.Errorf("%q comes %d times in\n%s", words, got, text)
		}
	}
}

func TestPiecesSeeTheSameDraws(t *testing.T) {
	rt := testrt.Open(t)
	cut := compile(t, rt, "x = random.rand(50); sum(x[x > 0.5] > 0.5) * 1000 + sum(random.rand(50) > 0.5)")
	whole := compile(t, rt, "x = random.rand(50); sum(x > 0.5) * 1000 + sum(random.rand(50) > 0.5)")
	var drawn [2]string
	for i, p := range []*Program{cut, whole} {
		if err := rt.Seed(1); err != nil {
			t.Fatal(err)
		}
		if _, err := p.Explain(t.Context(), nil); err != nil {
			t.Fatal(err)
		}
		for range 20 {
			drawn[i] += fmt.Sprintln(wefttest.Elements[int64](t, only(t, p, nil)))
		}
	}
	if drawn[0] != drawn[1] {
		t.Errorf("with a cut the calls give\n%swithout\n%s", drawn[0], drawn[1])
	}
}

func TestWhereAProgramCannotBeCut(t *testing.T) {
	f := newGroupFixture(t, 2, 4)
	x := f.inputs["x"].(*array)
	p := compile(t, f.rt, "sum(x[x > 5])")
	wefttest.Expect(t, only(t, p, f.inputs), 63.0)
	inside := func(p *Program) func(*array) *array {
		return func(x *array) *array { return only(t, p, Inputs{"x": x}) }
	}
	for words, err := range map[string]error{
		"several devices": wefttest.ErrorOf(p.Across(f.group, "x").Call(t.Context(), f.inputs)),
		"chunks":          wefttest.ErrorOf(p.Stream(t.Context(), f.inputs, StreamConfig{Mode: weft.SplitSum})),
		"inside JIT":      weft.JIT(f.rt, inside(p))(x).Err(),
		"Grad":            wefttest.SlopeOf(inside(p))(x).Err(),
	} {
		expectMistake(t, err, weft.ErrTracer, "1:6: index: the shape", words, "size=")
	}
	slope := wefttest.SlopeOf(inside(compile(t, f.rt, "sum(extract(x > 5, x, size=16) ** 2)")))(x)
	wefttest.ExpectSame(t, slope, weft.Where(x.Greater(5), x.Mul(2), 0))
	f.checkAgrees(t, []string{"psum(bincount(i, x[:, 0], size=5))", "psum(histogram(x, 4, (0, 10))[0])"})
}

func TestCutsAreLimited(t *testing.T) {
	f := newFixture(t)
	_, err := f.run("x = v\n" + strings.Repeat("x = x[x != 0]\n", 257) + "x")
	expectMistake(t, err, weft.ErrUnsupported, "258:6", "limit of 256")
}
