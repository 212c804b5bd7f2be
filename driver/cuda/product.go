package cuda

import (
	"maps"

	"github.com/weft/weft/driver/cuda/internal/cu"
	"github.com/weft/weft/driver/cuda/internal/cublas"
	"github.com/weft/weft/internal/backend/crender"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// product is an executable that has cuBLAS multiply, and then a generated kernel do the rest.
type product struct {
	gemm
	tail  *generated    // or nil
	usual driver.Params // of the kernel that would be generated in its place
}

// byLibrary is a product's parameters, by which the tuner can set it against generated kernels.
func byLibrary() driver.Params { return driver.Params{"cublas": 1} }

func (p *product) Workspace() int64                { return p.workspace }
func (p *product) Choice() (string, driver.Params) { return driver.Product, byLibrary() }
func (p *product) Alternatives() []driver.Params   { return []driver.Params{p.usual} }

func (p *product) Describe() string {
	text := "cuBLAS"
	if p.call.TF32 {
		text += " with TF32"
	}
	if p.tail != nil {
		text += ", then " + p.tail.Describe()
	}
	return text
}

// compileProduct returns nil if k is not for cuBLAS, or there is none.
func (d *device) compileProduct(k *kernel.Kernel, r driver.Request) (*product, error) {
	g, rest, ok := asGEMM(k)
	if !ok || r.Params != nil && !maps.Equal(r.Params, byLibrary()) || d.capability < cublas.LeastCapability(g.call.Type) {
		return nil, nil
	}
	prepared, err := crender.New(k, &d.target, r.Accelerators)
	if err != nil || prepared.Implementation != driver.Product || !d.hasBLAS() {
		return nil, err
	}
	p := &product{gemm: g, usual: prepared.Choose().Params()}
	p.call.TF32 = d.tf32 && g.call.Type == dtype.Float32
	if rest != nil {
		p.tail, err = d.generate(rest, driver.Request{})
	}
	return p, err
}

// hasBLAS reports whether cuBLAS is installed, and starts on this GPU and driver.
func (d *device) hasBLAS() bool {
	if !d.blas.Load() && loadBLAS(d.driverVersion) {
		d.blas.Store(d.insist(func() error {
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
