package nvrtc

import (
	"testing"

	"github.com/weft/weft/internal/testkit/headertest"
	"github.com/weft/weft/internal/testkit/nvtest"
)

func TestHeaders(t *testing.T) {
	include, lib := nvtest.Toolkit(t)
	headertest.Check(t, headertest.Binding{Prefix: "nvrtc", Include: include, Header: "nvrtc.h", Library: lib + "/libnvrtc.so"})
}
