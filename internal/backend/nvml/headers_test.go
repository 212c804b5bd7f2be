package nvml

import (
	"testing"

	"github.com/weft/weft/internal/testkit/headertest"
	"github.com/weft/weft/internal/testkit/nvtest"
)

func TestHeaders(t *testing.T) {
	include, lib := nvtest.Toolkit(t)
	headertest.Check(t, headertest.Binding{
		Prefix: "nvml", Include: include, Header: "nvml.h", Library: lib + "/stubs/libnvidia-ml.so", Except: "nvml.go",
		Define: "NVML_NO_UNVERSIONED_FUNC_DEFS", // which declares the earlier versions
	})
}
