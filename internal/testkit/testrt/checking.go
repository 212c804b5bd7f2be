package testrt

import (
	"os"
	"slices"
	"strings"

	"github.com/weft/weft/internal/lower/pipeline"
)

// Every test binary that imports this package runs the checkers after each stage of
// the compiler, unless it is timing benchmarks. The flags have not been parsed yet.
func init() {
	pipeline.Checking.Store(!slices.ContainsFunc(os.Args, func(arg string) bool { return strings.HasPrefix(arg, "-test.bench=") || arg == "-test.bench" }))
}
