package cpu

import (
	"os"
	"runtime"
	"strings"

	"golang.org/x/sys/cpu"

	"github.com/weft/weft/driver/cpu/internal/amd64"
	"github.com/weft/weft/driver/cpu/internal/arm64"
	"github.com/weft/weft/driver/cpu/internal/interp"
	"github.com/weft/weft/driver/cpu/internal/native"
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/sys/fault"
)

// instructionSets is in order of preference.
var instructionSets = []struct {
	backend *vec.Backend
	present bool
}{
	{avx512, hasAVX2 && cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VL},
	{amd64.Extend(amd64.AVX2, amd64.Extensions{VNNI: cpu.X86.HasAVXVNNI}), hasAVX2},
	{arm64.Extend(arm64.Extensions{DotProd: cpu.ARM64.HasASIMDDP, I8MM: cpu.ARM64.HasI8MM}), runtime.GOARCH == "arm64"}, // Go itself needs it
	{interp.Backend, true},
}

// VDPBF16PS does the work of two FMAs, and doubles the speed of a product on Zen 4 (github.com/iree-org/iree/pull/15089). On Intel's
// processors with AMX, a product that uses it takes about twice as long as one of float32 (github.com/libxsmm/tpp-mlir/pull/1025).
var avx512 = amd64.Extend(amd64.AVX512, amd64.Extensions{VNNI: cpu.X86.HasAVX512VNNI, BF16: cpu.X86.HasAVX512BF16 && !cpu.X86.HasAMXBF16})

// Every processor with AVX2 and FMA has F16C too.
var hasAVX2 = runtime.GOARCH == "amd64" && cpu.X86.HasAVX2 && cpu.X86.HasFMA

func chooseBackend() (*vec.Backend, error) {
	if cpu.IsBigEndian {
		return nil, fault.New(fault.Unsupported, "big-endian processors are not supported")
	}
	forced := os.Getenv("WEFT_CPU_ISA")
	var names []string
	for _, set := range instructionSets {
		name := set.backend.Name
		switch names = append(names, name); {
		case forced != "" && !strings.EqualFold(forced, name):
		case set.present && (set.backend == interp.Backend || native.Available()):
			return set.backend, nil
		case forced != "" && set.present:
			return nil, fault.New(fault.Unsupported, "WEFT_CPU_ISA is %s, but this process may not execute generated code", name)
		case forced != "":
			return nil, fault.New(fault.Unsupported, "WEFT_CPU_ISA is %s, which this processor lacks", name)
		}
	}
	return nil, fault.New(fault.Argument, "WEFT_CPU_ISA is %q, and must be one of %s", forced, strings.Join(names, ", "))
}
