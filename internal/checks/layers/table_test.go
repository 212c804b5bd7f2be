package layers

// layers lists every package, from the top down. One may import only from the rows
// below its own. The root is ".", and "p/..." stands for p and all beneath it.
var layers = []string{
	// What only tests use comes first, so that nothing else can import it.
	"internal/checks/...",
	"driver/cpu/internal/emit/emittest driver/cpu/internal/kerneltest internal/testkit/conformance internal/testkit/headertest internal/testkit/gputest",
	"internal/testkit/complextest internal/testkit/extremes internal/testkit/ffttest internal/testkit/gradtest internal/testkit/imagetest internal/testkit/looptest internal/testkit/mpitest internal/testkit/numpytest internal/testkit/nvtest internal/testkit/onnxtest internal/testkit/proptest internal/testkit/tiletest internal/testkit/torchtest internal/testkit/tunetest internal/testkit/vectors",
	"internal/testkit/wefttest",
	"internal/testkit/testrt",
	"internal/testkit/dfttest internal/testkit/plantest internal/testkit/testdevice internal/testkit/testenv",

	"bench/models/worker cmd/weft examples/...",
	"lang internal/bench onnx",
	"onnx/internal/operators",
	"onnx/internal/convert",
	"onnx/internal/forest onnx/internal/format onnx/internal/length",
	"linalg nn optim",
	"arrayio fft mpi random tree",
	"arrayio/internal/csv arrayio/internal/npz arrayio/internal/safetensors mpi/internal/libmpi",
	"arrayio/internal/npy linalg/internal/spectrum",
	"arrayio/internal/stored",
	"arrayio/internal/decimal arrayio/internal/source",

	".",
	"internal/front/bridge",

	"internal/run/collective internal/run/cut internal/run/split",
	"internal/run/exec",
	"internal/run/profile internal/run/tune",

	"driver/cpu driver/cuda driver/opencl",
	"driver/cpu/internal/amd64 driver/cpu/internal/arm64 driver/cpu/internal/fourier driver/cpu/internal/interp driver/cpu/internal/plan driver/cpu/internal/sorting",
	"driver/cpu/internal/emit driver/cpu/internal/lower",
	"driver/cpu/internal/native driver/cpu/internal/regalloc",
	"driver/cpu/internal/vec driver/cpu/internal/workers",
	"driver/cuda/internal/cublas driver/cuda/internal/nvrtc",
	"driver/cuda/internal/cu driver/opencl/internal/cl",

	"internal/backend/gpu internal/backend/nvml",
	"internal/backend/access internal/backend/crender internal/backend/diskcache",
	"hal",
	"internal/backend/driver internal/backend/host",
	"internal/backend/event",

	"internal/lower/pipeline",
	"internal/lower/pack",
	"internal/lower/tile",
	"internal/lower/decompose internal/lower/expand internal/lower/fuse internal/lower/legalise internal/lower/pairs",
	"internal/lower/decompose/blocked internal/lower/decompose/lanes internal/lower/target",

	"internal/front/custom",
	"internal/front/trace",
	"internal/front/format internal/front/govalue internal/front/ops",
	"internal/front/threefry",

	"internal/transform/loops",
	"internal/transform/fold internal/transform/grad internal/transform/overlap internal/transform/rows internal/transform/schedule internal/transform/simplify internal/transform/vmap",

	"internal/ir/graph internal/ir/naive",
	"internal/ir/kernel",
	"internal/ir/layout",
	"internal/ir/dtype",

	"internal/sys/meter",
	"internal/sys/dynlib internal/sys/hostmem",
	"internal/sys/pages",
	"internal/sys/atomicfile internal/sys/cache internal/sys/dft internal/sys/fault internal/sys/goroutine internal/sys/intmath internal/sys/live internal/sys/site internal/sys/sysinfo",
}

// keptFromRoot lists, with all beneath them, what the root package must not bring
// into a program: whatever links it dynamically, and what only the command line needs.
var keptFromRoot = []string{
	"runtime/cgo", "net", "os/user", "plugin", "github.com/ebitengine/purego",
	"github.com/spf13", "github.com/cheggaaa", "golang.org/x/term", "golang.org/x/text", "gonum.org", "flag", "testing",
}

// exceptions are beneath one of those, and harmless: they only parse.
var exceptions = []string{"net/netip", "net/url"}
