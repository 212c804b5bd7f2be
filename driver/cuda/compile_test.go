package cuda

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/weft/weft"
	"github.com/weft/weft/driver/cuda/internal/nvrtc"
	"github.com/weft/weft/internal/backend/crender"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/testkit/gputest"
	"github.com/weft/weft/internal/testkit/nvtest"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/lang"
)

func realCompiler(t *testing.T) *nvrtc.Library {
	_, lib := nvtest.Toolkit(t)
	return must(nvrtc.Open(lib + "/libnvrtc.so"))
}

// render returns the programs for some cases on inputs of one type, by their source. It builds and runs none.
func render(t *testing.T, of weft.DType, cases ...gputest.Case) map[string]*crender.Program {
	programs := make(map[string]*crender.Program)
	rt := openRuntime(t, func(d *device) {
		d.compiler.Release = func(*module) {}
		d.compiler.Build = func(p *crender.Program) (*module, bool, error) {
			programs[p.Source] = p
			return new(module), true, nil
		}
	})
	for _, c := range cases {
		inputs := c.Inputs(rt.On(rt.Devices()[0]))
		for name, x := range inputs {
			inputs[name] = x.(*weft.Array).AsType(of).To(rt.DefaultDevice())
		}
		// NumPy does not subtract booleans.
		if _, err := must(lang.Parse(c.Name, c.Program)).Compile(rt).Explain(t.Context(), inputs); of != weft.Bool || !errors.Is(err, weft.ErrDType) {
			succeeds(t, err)
		}
	}
	return programs
}

func TestNVRTCCompilesEveryTemplate(t *testing.T) {
	compiler, sources := realCompiler(t), make(map[string]bool)
	// Flipped, the factors are not for cuBLAS.
	cases := append(slices.Clone(gputest.Templates), gputest.Case{Program: "x[::-1] @ y[::-1]", Shapes: [][]int{{67, 19}, {19, 50}}})
	for _, of := range dtype.Reals() {
		templates := make(map[crender.Template]bool)
		for source, p := range render(t, of, cases...) {
			sources[source], templates[p.Template] = true, true
		}
		if len(templates) != int(crender.Product) {
			t.Errorf("%v has only the templates %v", of, templates)
		}
	}
	var all sync.WaitGroup
	cores, sorted := make(chan bool, runtime.NumCPU()), slices.Sorted(maps.Keys(sources))
	for i := 0; i < len(sorted); i += testenv.Scale(60, 1) {
		for _, arch := range []nvrtc.Arch{"sm_75", "sm_80", "sm_90"} {
			cores <- true
			all.Go(func() {
				defer func() { <-cores }()
				if cubin, err := compiler.Compile(sorted[i], arch, options...); err != nil || !strings.HasPrefix(string(cubin), "\x7fELF") {
					t.Errorf("for %s: %v\n%s", arch, err, sorted[i])
				}
			})
		}
	}
	all.Wait()
	t.Log(len(sources), "sources")
}

// The double runs source and not PTX, so what only NVIDIA's compiler decides is read here.
func TestPTXKeepsTheRules(t *testing.T) {
	compiler := realCompiler(t)
	for _, c := range []struct{ program, has, lacks string }{
		{"x * y + x", "mul.rn.f32 add.rn.f32 ld.global.v4 st.global.v4", "fma .ftz .f64 .local"},
		{"sqrt(x) / y", "sqrt.rn.f32 div.rn.f32", "approx .ftz .f64"},
		{"exp(x) + floor(y)", "fma.rn.f32", "ex2 .ftz .f64"},
		{"float16(x) + float16(y)", "cvt.rn.f16.f32 cvt.f32.f16", ".ftz"},
		{"sum(x * y)", "bar.sync .shared", "atom .f64"},
	} {
		var ptx string
		for source := range render(t, weft.Float32, gputest.Case{Program: c.program, Shapes: [][]int{{4000}, {4000}}}) {
			ptx += string(must(compiler.Compile(source, "compute_80", options...)))
		}
		for _, word := range strings.Fields(c.has + " " + c.lacks) {
			if want := slices.Contains(strings.Fields(c.has), word); strings.Contains(ptx, word) != want {
				t.Errorf("%s: having %s should be %v", c.program, word, want)
			}
		}
	}
}

func TestLanguageIsNotTheCompilersDefault(t *testing.T) {
	_, err := realCompiler(t).Compile(`static_assert(__cplusplus == 201402L, "");`, "compute_80", options...)
	succeeds(t, err)
}

func TestArchitectures(t *testing.T) {
	compiler := realCompiler(t)
	for capability, want := range map[int]string{
		75: "sm_75 <nil>", 86: "sm_86 <nil>", 87: "sm_87 <nil>", 95: "sm_90 <nil>", 990: "compute_", 30: " NVRTC",
		54: "sm_50 <nil>", 102: "sm_100 <nil>", // 5.3 and 10.1 are Tegras
	} {
		arch, err := compiler.ArchFor(capability)
		if got := fmt.Sprint(arch, " ", err); !strings.HasPrefix(got, want) {
			t.Errorf("for %d: got %q, want %q", capability, got, want)
		}
	}
	if _, err := compiler.Compile("int f() { return no_such_name; }", "sm_80"); err == nil || !strings.Contains(err.Error(), "no_such_name") {
		t.Errorf("got %v", err)
	}
}

// Through a link, the compiler is as far from its builtins as in a toolkit that the system does not search.
func TestCompilerFindsItsBuiltins(t *testing.T) {
	if inChild(t) {
		_, lib := nvtest.Toolkit(t)
		link := t.TempDir() + "/libnvrtc.so"
		succeeds(t, os.Symlink(lib+"/libnvrtc.so", link))
		_, err := must(nvrtc.Open(link)).Compile("__global__ void f() {}", "compute_80")
		succeeds(t, err)
	}
}

func TestLibrariesAreFoundInToolkits(t *testing.T) {
	for _, folder := range []string{"lib64", "lib", "bin", "bin/x64", "Library/bin", "Library/bin/x64"} {
		home, names := t.TempDir(), []string{"libsome.so", "some.dll"}
		succeeds(t, os.CopyFS(filepath.Join(home, folder), fstest.MapFS{names[0]: {}, names[1]: {}}))
		t.Setenv("CONDA_PREFIX", home)
		if found := libraryPaths("WEFT_SOME_LIBRARY", names); len(found) != 2 || filepath.Dir(found[1]) != filepath.Join(home, folder) {
			t.Errorf("in %s: got %q", folder, found)
		}
	}
}

func TestPTXRunsOnLaterGPUs(t *testing.T) {
	succeeds(t, total(openRuntime(t, func(d *device) { d.arch = "compute_75" })))
}

func TestDiskCache(t *testing.T) {
	double := openDouble(t)
	t.Setenv("WEFT_CACHE_DIR", t.TempDir())
	for i, c := range []struct {
		arch nvrtc.Arch
		want int
	}{{"sm_80", 1}, {"sm_80", 0}, {"compute_75", 1}} {
		before := double.Calls("nvrtcCompileProgram")
		succeeds(t, total(openRuntime(t, func(d *device) { d.arch = c.arch })))
		if n := double.Calls("nvrtcCompileProgram") - before; n != c.want {
			t.Errorf("device %d compiled %d programs, want %d", i, n, c.want)
		}
	}
}
