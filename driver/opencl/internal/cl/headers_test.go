package cl

import (
	"os"
	"testing"

	"github.com/weft/weft/internal/testkit/headertest"
	"github.com/weft/weft/internal/testkit/testenv"
)

func TestHeaders(t *testing.T) {
	const include = "/usr/include"
	if _, err := os.Stat(include + "/CL/cl_ext.h"); err != nil {
		testenv.Skip(t, "the OpenCL headers are not installed: %v", err)
	}
	statuses := make(map[string]int)
	for code, name := range statusNames {
		if name != "" {
			statuses[Status(-code).Error()] = -code
		}
	}
	headertest.Check(t, headertest.Binding{
		Prefix: "cl", Include: include, Header: "CL/cl_ext.h", Library: libraryName(),
		FuncType: "function", Values: statuses, Registers: 8,
	})
}
