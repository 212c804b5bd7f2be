package cublas

import (
	"testing"

	"github.com/weft/weft/internal/testkit/headertest"
	"github.com/weft/weft/internal/testkit/nvtest"
)

func TestHeaders(t *testing.T) {
	include, lib := nvtest.Toolkit(t)
	headertest.Check(t, headertest.Binding{Prefix: "cublas", Include: include, Header: "cublas_v2.h", Library: lib + "/stubs/libcublas.so"})
}
