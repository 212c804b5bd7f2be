package cpu

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/driver/cpu/internal/interp"
	"github.com/weft/weft/driver/cpu/internal/native"
	"github.com/weft/weft/internal/sys/fault"
)

func describeWith(t *testing.T, isa string) (string, error) {
	t.Setenv("WEFT_CPU_ISA", isa)
	d, err := NewDevice(Config{})
	if err != nil {
		return "", err
	}
	return d.Description(), d.Close()
}

func TestForcedISA(t *testing.T) {
	for _, b := range backends() {
		for _, isa := range []string{b.Name, strings.ToUpper(b.Name), strings.ToUpper(b.Name[:1]) + b.Name[1:]} {
			if got, err := describeWith(t, isa); err != nil || got != "cpu<"+b.Name+">" {
				t.Errorf("%s gives %q, %v", isa, got, err)
			}
		}
	}
	if got, err := describeWith(t, ""); err != nil || got != "cpu<"+backends()[0].Name+">" {
		t.Errorf("no choice gives %q, %v", got, err)
	}
}

func TestUnknownISA(t *testing.T) {
	for _, isa := range []string{"sse2", "avx", "avx512f", "avx2,portable"} {
		_, err := describeWith(t, isa)
		want := `WEFT_CPU_ISA is "` + isa + `", and must be one of avx512, avx2, neon, portable`
		if !errors.Is(err, fault.Argument) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", isa, err)
		}
	}
}

func TestUnusableISA(t *testing.T) {
	sets, available := instructionSets, native.Available
	defer func() { instructionSets, native.Available = sets, available }()
	for _, c := range []struct {
		present, executable bool
		why                 string
	}{{false, true, "this processor lacks"}, {true, false, "may not execute generated code"}} {
		instructionSets, native.Available = slices.Clone(sets), func() bool { return c.executable }
		for i, set := range sets {
			instructionSets[i].present = c.present || set.backend == interp.Backend
		}
		if _, err := describeWith(t, "avx2"); !errors.Is(err, fault.Unsupported) || !strings.Contains(err.Error(), c.why) {
			t.Errorf("forcing avx2 gives %v, want %q", err, c.why)
		}
		if got, err := describeWith(t, ""); err != nil || got != "cpu<portable>" {
			t.Errorf("no choice gives %q, %v where %s", got, err, c.why)
		}
	}
}

func TestBadConfig(t *testing.T) {
	for _, c := range []Config{{Index: -1}, {MemoryLimit: -1}} {
		if _, err := NewDevice(c); !errors.Is(err, fault.Argument) {
			t.Errorf("%+v gives %v", c, err)
		}
	}
}
