package lang_test

import (
	"regexp"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/lang"
)

func TestProfilesNameTheLinesOfAScript(t *testing.T) {
	rt := testrt.Open(t)
	script, err := lang.Parse("models/m.weft", "a = x @ x\r\n\r\n# comment\r\nb = argmax(\r\n  y, axis=-1)\r\nc = z[i]\r\n(a, b, c,\r\n7)")
	if err != nil {
		t.Fatal(err)
	}
	profiler, err := rt.Profile(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	_, err = script.Compile(rt).Call(t.Context(), lang.Inputs{
		"x": rt.Ones(weft.Float32, 8, 8), "y": rt.Ones(weft.Float32, 3, 5), "z": rt.Ones(weft.Float32, 9), "i": rt.Ones(weft.Int32, 2),
	})
	if err == nil {
		err = profiler.Close()
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`matmul +cpu:0 +m.weft:1 `, `argmax +cpu:0 +m.weft:4 `, `index +cpu:0 +m.weft:6 `, `full +cpu:0 +m.weft:8 `} {
		if !regexp.MustCompile(want).MatchString(profiler.Summary()) {
			t.Errorf("nothing matches %q in:\n%s", want, profiler.Summary())
		}
	}
}
