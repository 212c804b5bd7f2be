package cuda

import (
	"fmt"
	"maps"

	"github.com/weft/weft/driver/cuda/internal/cu"
	"github.com/weft/weft/driver/cuda/internal/cublas"
	"github.com/weft/weft/internal/backend/crender"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// product is an executable that calls cuBLAS, and then perhaps a generated kernel for the epilogue.
type product struct {
	gemm
	epilogue *generated    // nil if cuBLAS stores the result
	usual    driver.Params // those of the generated kernel that would run without cuBLAS
}

// byLibrary returns the parameters that stand for cuBLAS, so that the tuner can time it against generated kernels.
func byLibrary() driver.Params { return driver.Params{"cublas": 1} }

func (p *product) Workspace() int64                { return p.workspace }
func (p *product) Choice() (string, driver.Params) { return driver.Product, byLibrary() }
func (p *product) Alternatives() []driver.Params   { return []driver.Params{p.usual} }

func (p *product) Describe() string {
	text := "cuBLAS"
	if p.call.TF32 {
		text += " with TF32"
	}
	if p.epilogue != nil {
		text += ", then " + p.epilogue.Describe()
	}
	return text
}

// Listing returns the call of cuBLAS as a comment, followed by the epilogue's C source.
func (p *product) Listing() string {
	text := fmt.Sprintf("// cuBLAS: %+v\n", p.call)
	if p.epilogue != nil {
		text += p.epilogue.Listing()
	}
	return text
}

// compileProduct returns an executable that uses cuBLAS for k, given k before and
// after its expansion. It returns nil if k is not for cuBLAS, if the parameters ask
// for a generated kernel, or if cuBLAS is missing.
func (d *device) compileProduct(k *kernel.Kernel, prepared *crender.Kernel, params driver.Params) (*product, error) {
	if prepared.Implementation != driver.Product || params != nil && !maps.Equal(params, byLibrary()) {
		return nil, nil
	}
	g, epilogue, ok := asGEMM(k)
	if !ok || d.capability < cublas.LeastCapability(g.call.Type) || !d.hasBLAS() {
		return nil, nil
	}
	p := &product{gemm: g, usual: prepared.Choose().Params()}
	p.call.TF32 = d.tf32 && g.call.Type == dtype.Float32
	if epilogue == nil {
		return p, nil
	}
	prepared, err := d.compiler.Prepare(epilogue, driver.Request{})
	if err == nil {
		p.epilogue, err = d.generate(prepared, nil)
	}
	return p, err
}

// hasBLAS reports whether cuBLAS is installed, and starts on this GPU and driver.
func (d *device) hasBLAS() bool {
	if !d.blas.Load() && loadBLAS(d.driverVersion) {
		d.blas.Store(d.doWithRetry(func() error {
			h, err := cublas.New(d.service)
			h.Destroy()
			return err
		}) == nil)
	}
	return d.blas.Load()
}

// operand is where a matrix starts.
type operand struct {
	region int
	offset int64 // in bytes
}

func (o operand) in(regions []driver.Region) cu.Pointer {
	return addressOf(regions[o.region]) + cu.Pointer(o.offset)
}
