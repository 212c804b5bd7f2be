package opencl

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/backend/crender"
	"github.com/weft/weft/internal/testkit/gputest"
	"github.com/weft/weft/internal/testkit/proptest"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
)

// asGPU has the device take the schedules that a GPU would.
func asGPU(d *device) { d.target.Serial = false }

// onDevice returns a view on the device under test, and one on the CPU.
func onDevice(t testing.TB, adjustments ...func(*device)) (device, cpu *weft.Runtime) {
	d, cpu := openDevice(t, adjustments...), testrt.Open(t, weft.WithDefaultDevice("cpu"))
	if err := cpu.Manager().Register(d); err != nil {
		t.Fatal(err)
	}
	return cpu.On(d), cpu
}

func TestTemplates(t *testing.T) {
	rt, _ := onDevice(t, asGPU)
	gputest.Run(t, rt)
}

func TestContractions(t *testing.T) {
	gputest.Contractions(t, openDevice(t, asGPU))
	for seed := range testenv.Scale(0, 3) {
		gputest.Contractions(t, openDevice(t, wander(uint64(seed))))
	}
}

// wander has the device take schedules a few random steps from the usual ones.
func wander(seed uint64) func(*device) {
	return func(d *device) {
		d.target.Serial, d.target.MaxGroup, d.compiler.Choose = false, min(d.target.MaxGroup, 256), gputest.Wander(seed)
	}
}

func TestAnyScheduleIsRight(t *testing.T) {
	rounds, every := testenv.Scale(1, 6), testenv.Scale(3, 1)
	for seed := range rounds {
		rt, _ := onDevice(t, wander(uint64(seed)))
		for i := every - 1; i < len(gputest.Templates); i += every {
			c := gputest.Templates[i]
			t.Run(fmt.Sprint(c.Name, seed), func(t *testing.T) { c.Compare(t, rt) })
		}
	}
}

// The tuner may give a row more lanes than it has elements, so that some keep the identity.
func TestIdleLanesInARowOfOneValue(t *testing.T) {
	rt, _ := onDevice(t, func(d *device) {
		d.compiler.Choose = func(k *crender.Kernel) crender.Schedule {
			if k.IsFlat() {
				return k.Choose()
			}
			return crender.Schedule{Template: crender.Rows, Group: 64, Lanes: 16, Vector: 1, Split: 1}
		}
	})
	gputest.Case{Program: "max(int16(x) ** 0)", Shapes: [][]int{{3}}}.Compare(t, rt)
}

// underOclgrind runs some of these tests on the simulator, and returns what it has to say of their kernels.
func underOclgrind(t *testing.T, tests ...string) string {
	icd := cmp.Or(os.Getenv("WEFT_OCLGRIND_ICD"), "/usr/lib/oclgrind/liboclgrind-rt-icd.so")
	if _, err := os.Stat(icd); err != nil {
		testenv.Skip(t, "Oclgrind is not installed, or WEFT_OCLGRIND_ICD does not name it: %v", err)
	}
	vendors := t.TempDir()
	if err := os.WriteFile(filepath.Join(vendors, "oclgrind.icd"), []byte(icd), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run", "^("+strings.Join(tests, "|")+")$")
	cmd.Env = append(os.Environ(), "OCL_ICD_VENDORS="+vendors, "WEFT_TEST_DEVICE=opencl:0", "WEFT_CACHE_DIR=off",
		"WEFT_TEST_CHILD="+t.Name(), "OCLGRIND_DATA_RACES=1", "OCLGRIND_CHECK_API=1", "OCLGRIND_MAX_ERRORS=10000")
	// The exit status says nothing of what it finds, and each context would empty a log file.
	var log strings.Builder
	cmd.Stderr = &log
	out, err := cmd.Output()
	if err != nil || slices.ContainsFunc(tests, func(name string) bool { return !strings.Contains(string(out), "--- PASS: "+name+" ") }) {
		t.Errorf("%v\n%s", err, out)
	}
	return log.String()
}

func TestOclgrindFindsNothing(t *testing.T) {
	if log := underOclgrind(t, "TestTemplates", "TestContractions", "TestAnyScheduleIsRight"); log != "" {
		t.Errorf("%.4000s", log)
	}
}

func TestOclgrindFindsPlantedFaults(t *testing.T) {
	if !testenv.IsChild(t) {
		log := underOclgrind(t, t.Name())
		for _, finding := range []string{"data race", "Invalid read"} {
			if !strings.Contains(log, finding) {
				t.Errorf("the log lacks %q:\n%.2000s", finding, log)
			}
		}
		return
	}
	// Without barriers, and with vectors that are read from too far on.
	for _, c := range [][2]string{{"BARRIER", "sum(x, axis=0)"}, {"LOAD(n, array, p) vstore##n(vload##n(64, p), 0, array)", "x + 1"}} {
		rt, _ := onDevice(t, asGPU, func(d *device) {
			name, _, _ := strings.Cut(c[0], "(")
			d.target.Prelude += fmt.Sprintf("#undef %s\n#define %s\n", name, c[0])
		})
		gputest.Case{Program: c[1], Shapes: [][]int{{12}}}.Evaluate(t, rt)
	}
}

func TestRandomProgramsOnAnySchedule(t *testing.T) {
	t.Parallel()
	rt, _ := onDevice(t, wander(7))
	proptest.Run(t, rt, proptest.Config{Seed: 1000, Count: testenv.Scale(1, 20), MaxSize: 20_000})
}
