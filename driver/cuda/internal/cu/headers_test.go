package cu

import (
	"os"
	"regexp"
	"strconv"
	"testing"

	"github.com/weft/weft/internal/testkit/headertest"
	"github.com/weft/weft/internal/testkit/nvtest"
)

func TestHeaders(t *testing.T) {
	include, lib := nvtest.Toolkit(t)
	headertest.Check(t, headertest.Binding{Prefix: "cu", Include: include, Header: "cuda.h", Library: lib + "/stubs/libcuda.so"})
}

func TestEveryFatalResultIsSticky(t *testing.T) {
	include, _ := nvtest.Toolkit(t)
	header, err := os.ReadFile(include + "/cuda.h")
	if err != nil {
		t.Fatal(err)
	}
	fatal := regexp.MustCompile(`process[\s*]+must[\s*]+be[\s*]+terminated[^/]*/\s*(CUDA_ERROR_\w+)\s*=\s*(\d+)`).FindAllStringSubmatch(string(header), -1)
	for _, m := range fatal {
		if n, _ := strconv.Atoi(m[2]); !Result(n).IsSticky() {
			t.Errorf("%s is not sticky", m[1])
		}
	}
	if len(fatal) < 10 {
		t.Errorf("only %d were found", len(fatal))
	}
}
