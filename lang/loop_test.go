package lang

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/wefttest"
)

func (f fixture) expectAsPython(t *testing.T, texts []string) {
	t.Helper()
	for i, want := range oracle(t, texts) {
		if got, err := f.run(texts[i]); (err != nil) != (want == "error") || err == nil && got != want {
			t.Errorf("%s\n got %s (error %v)\nwant %s", texts[i], got, err, want)
		}
	}
}

func TestLoopsAgreeWithPython(t *testing.T) {
	data, err := os.ReadFile("testdata/loops.txt")
	if err != nil {
		t.Fatal(err)
	}
	newFixture(t).expectAsPython(t, strings.Split(lineEnds.Replace(string(data)), "\n\n")[1:])
}

// randomBlock writes statements that keep small integers small. The variables a and b are numbers, s starts as one, and x is an array.
func randomBlock(r *rand.Rand, text *strings.Builder, depth int, counters []string) {
	pick := func(choices ...string) string { return wefttest.OneOf(r, choices...) }
	indent, i := strings.Repeat("  ", depth), pick(counters...)
	for range 1 + r.IntN(3) {
		counter := fmt.Sprint("i", depth)
		switch choice := r.IntN(6); {
		case depth < 3 && choice < 2:
			fmt.Fprintf(text, "%sfor %s in range(%s):\n", indent, counter, pick("0", "1", "3", "k", "v[2]", "v[1]", i+" % 3", "4, 0, -3", "v[1], 2", i+", "+i+" + 2"))
			randomBlock(r, text, depth+1, append(counters, counter))
		case depth < 3 && choice == 2:
			fmt.Fprintf(text, "%s%s = %s\n%[1]swhile %[2]s < %[4]s:\n%[1]s  %[2]s += 1\n", indent, counter, pick("0", "1", i+" % 2"), pick("2", "v[0]", "v[1]"))
			randomBlock(r, text, depth+1, append(counters, counter))
		case depth > 0 && choice == 3: // outside a loop, this would make an array
			fmt.Fprintf(text, "%sb = a if x[%s %% 3] > 2 else b - 1\n", indent, i)
		default:
			fmt.Fprintln(text, indent+strings.ReplaceAll(pick(
				"a = (a * 3 + I) % 11", "a, b = b, a", "s = (s + v * a) % 7", "s = s * 0 + I",
				"x[I % 3] = (x[a % 3] + b) % 9", "x[I % 2:I % 2 + 2] += 1", "t = x * b; x = (t + s) % 5", "b = (b + (a > I)) % 5",
			), "I", i))
		}
	}
}

func TestRandomLoopsAgreeWithPython(t *testing.T) {
	r, texts := rand.New(rand.NewPCG(5, 6)), make([]string, testenv.Scale(120, 3000))
	for i := range texts {
		var text strings.Builder
		randomBlock(r, &text, 0, []string{"k"})
		texts[i] = "a, b, s, x = 1, 2, 0, v + 1\n" + text.String() + "a, b, s + v, x"
	}
	newFixture(t).expectAsPython(t, texts)
}

func TestLayoutsOfLoops(t *testing.T) {
	f := newFixture(t)
	const plain = "s = 0\nfor i in range(3):\n\tfor j in range(2):\n\t\ts += i\n\ts += 1\ns"
	for _, text := range []string{
		plain,
		strings.ReplaceAll(plain, "\n", " \r\n\r\n \t # nothing\r\n"),
		strings.ReplaceAll(plain, "\t", " "),
		"\uFEFF\n\t\t" + strings.ReplaceAll(plain, "\n", "\n\t\t") + "\n\t",
		"      s = 0\n  for i in range(3):\n    for j in range(2): s += i\n    s += 1\ns",
		"s = 3; for i in range(3): for j in range(2): s += i;\ns",
		"range, pass, break, s = 3, 2, 1, 0\nfor i in range(range):\n pass\n pass += 0\n s += i * pass + break\ns",
	} {
		f.expect(t, text, "int64 () 9")
	}
}

// In each, the side that is not chosen would fail from the second step on.
func TestTheSideThatIsNotChosenCannotFail(t *testing.T) {
	f := newFixture(t)
	for side, want := range map[string]string{
		"take(x, 9 * i + 1)":                       "1",
		"take_along_axis(x, x + 9 * i, 0)[2]":      "2",
		"bincount(x - i, size=4)[0]":               "1",
		"extract(x <= i, x + 5, size=1)[0]":        "5",
		"compress(x <= i, x + 5, size=1)[0]":       "5",
		"flatnonzero(x >= 3 - i, size=1)[0]":       "3",
		"where(x >= 3 - i, size=1)[0][0]":          "3",
		"unique(x * i + 7, size=1)[0]":             "7",
		"histogram(x / (i == 0), bins=2)[0][0]":    "2",
		"histogram(x, bins=x * (1 - 2 * i))[0][2]": "2",
	} {
		f.expect(t, "x = arange(4); s = x[0]\nfor i in range(3): s += "+side+" if i == 0 else 0\ns", "int64 () "+want)
	}
}

func TestMistakesInLoops(t *testing.T) {
	f := newFixture(t)
	for _, c := range []struct {
		text string
		kind error
		want string
	}{
		{"x = v\nfor i in range(3):\n x = concat([x, x])\nx", weft.ErrShape, `3:2: "x" must keep its shape and dtype, but a step of the loop on line 2`},
		{"while sum(v) > 1:\n a = 1\n v = v / 2\nv", weft.ErrDType, `3:2: "v" must keep`},
		{"s = 0\nfor i in range(99): s = append(s, 1)\ns", weft.ErrShape, `2:21: "s" must keep`},
		{"y = v\nfor i in range(v[0]): y = m\ny", weft.ErrShape, `2:23: "y" must keep`},
		{"for i in range(3): v = v[v > i]\nv", weft.ErrTracer, "1:25: index: the shape of the result depends on values, and a program cannot be cut inside a loop"},
		{"for i in range(3): k += sum(v[:i])\nk", weft.ErrArgument, "1:32: the length of a slice"},
		{"for i in range(3): k += sum(v[i:i + 2:2])\nk", weft.ErrUnsupported, "cannot have a step"},
		{"for i in range(3): y = zeros(i)\ny", weft.ErrArgument, "changes as the program runs"},
		{"for i in range(0): y = 1\ny", weft.ErrArgument, `2:1: "y" has no value`},
		{"for i in range(0, 3, 0): k += 1\nk", weft.ErrArgument, "1:22: the step"},
		{"for i in range(v): k += 1\nk", weft.ErrDType, "a single integer"},
		{"for i in range(): k += 1\nk", weft.ErrArgument, "range takes"},
		{"for i in k: k += 1\nk", weft.ErrShape, "what a loop goes over"},
		{"for i in 1:3\n k += 1\nk", weft.ErrArgument, "as in Python"},
		{"for (i = 0; i < 3; i++) k += 1\nk", weft.ErrArgument, "as in Python"},
		{"for i, x in enumerate(v): k += 1\nk", weft.ErrUnsupported, "range(len(x))"},
		{"for i = 1:3\n k += 1\nk", weft.ErrArgument, "as in Python"},
		{"while k < 3\n k += 1\nk", weft.ErrArgument, "expected a colon"},
		{"while True:\n break\nk", weft.ErrUnsupported, "2:2: there is no break"},
		{"while True: continue\nk", weft.ErrUnsupported, "there is no continue"},
		{"while k < 3: k += 1\nelse: k = 0\nk", weft.ErrUnsupported, "2:1: a loop cannot have an else"},
		{"while k < 3:\n if k: k += 1\nk", weft.ErrArgument, "no if statement"},
		{"while k < 3: k += 1; k", weft.ErrArgument, "a line of its own"},
		{"while k < 3: k += 1", weft.ErrArgument, "no result"},
		{"while k < 3:", weft.ErrArgument, "no body"},
		{"while k < 3:\n\tk += 1\n    k += 1\nk", weft.ErrArgument, "3:5: this line and the loop on line 1 are indented with different mixes"},
		{"while k < 3:\n    k += 1\n  k += 1\nk", weft.ErrArgument, "3:3: this line is indented neither"},
		{strings.Repeat("while k: ", 21) + "k = 0\nk", weft.ErrUnsupported, "limit of 20 loops"},
	} {
		_, err := f.run(c.text)
		expectMistake(t, err, c.kind, c.want)
	}
}

func TestFailuresOfRunningLoops(t *testing.T) {
	f := newFixture(t)
	for text, want := range map[string]string{
		"for i in range(1, 30): k *= i\nk":                     "does not fit in 64 bits",
		"a = 1\nfor i in range(99): a, k = k, a + k\nk":        "does not fit in 64 bits",
		"for i in range(3): k += 2 ** -i\nk":                   "negative power",
		"k = 0\nfor i in range(v[1]): y = m\ny":                "the loop on line 2 took no steps",
		"k = v[0]\nfor i in range(3): k += v[i:i + 2][0]\nk":   "runs past the end",
		"k = v[0]\nfor i in range(3): k += v[i - 1:i][0]\nk":   "starts before the beginning",
		"k = 1\nfor i in range(0, 3, v[1] + 1): k += 1\nk + 1": "step of a range is zero",
	} {
		if got, err := f.run(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngives %s and %v, want %q", text, got, err, want)
		}
	}
}

func TestNumberTakesItsLoopsFormAfterNoSteps(t *testing.T) {
	newFixture(t).expect(t, "s = 1\nfor i in range(v[1]): s += m[i]\ns", "float32 (3,) [1. 1. 1.]")
}

func TestLoopsAreNotUnrolled(t *testing.T) {
	f := newFixture(t)
	p := compile(t, f.rt, "s = 0\nfor i in range(n): s = sin(s + m[i % 2])\ns")
	var lines [2]int
	for i, n := range []int{100, 1 << 30} {
		text, err := p.Explain(t.Context(), Inputs{"m": f.inputs["m"], "n": n})
		if err != nil {
			t.Fatal(err)
		}
		lines[i] = strings.Count(text, "\n")
	}
	if lines[0] != lines[1] {
		t.Errorf("the plans have %v lines", lines)
	}
}

func TestEachStepDrawsAnew(t *testing.T) {
	const text = `x = zeros((4, 3))
for i in range(4):
    j = 0
    while j < 3:
        last = random.rand()
        x[i, j] = last
        j += 1
len(unique(x)), last == x[3, 2]`
	newFixture(t).expect(t, text, "int64 () 12; bool () True")
}

func TestContextEndsAnEndlessLoop(t *testing.T) {
	f := newFixture(t)
	for _, text := range []string{"while True: m = m + 1\nm", "for i in range(2 ** 62): m = sin(m)\nm[m > 0]"} {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
		results, err := compile(t, f.rt, text).Call(ctx, f.inputs)
		if err == nil {
			err = results[0].Array.Wait(t.Context())
		}
		if cancel(); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s ends with %v", text, err)
		}
	}
}

func TestGradientPassesThroughACountedLoop(t *testing.T) {
	f := newFixture(t)
	p := compile(t, f.rt, "s = 0\nfor i in range(len(x)): s = s * 2 + x[i] ** 2 * (i + 1)\ns")
	slope := wefttest.SlopeOf(func(x *array) *array { return only(t, p, Inputs{"x": x}) })
	wefttest.Expect[float32](t, slope(wefttest.Vector(f.rt, 1, 2, 3, 4)), 16, 32, 36, 32)
}

func TestLoopsOnSeveralDevicesAndOnChunks(t *testing.T) {
	const text = "y = x\nfor _ in range(3): y = y * 2 + w[:, 0]\ny"
	f := newGroupFixture(t, 2, 4)
	f.checkAgrees(t, []string{text, "s = 0\nfor j in range(4): s += psum(sum(x[:, j]))\ns"})
	p := compile(t, f.rt, text)
	got, err := p.Stream(t.Context(), f.inputs, StreamConfig{Axes: map[string]int{"x": 0}, ChunkSize: 3})
	if err != nil {
		t.Fatal(err)
	}
	wefttest.ExpectSame(t, got[0].Array, only(t, p, f.inputs))
}
