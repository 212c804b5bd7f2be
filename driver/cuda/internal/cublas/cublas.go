// Package cublas binds the batched matrix product of NVIDIA's BLAS. A call on a handle needs the
// context in which the handle was made. It imports package cu, and leaves of weft.
package cublas

import (
	"cmp"
	"fmt"
	"math"
	"unsafe"

	"github.com/weft/weft/driver/cuda/internal/cu"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/sys/dynlib"
)

var api struct {
	Create, Destroy, SetStream        dynlib.Func `version:"_v2"`
	SetMathMode, GemmStridedBatchedEx dynlib.Func
}

// Load loads the first of the named libraries that it can. It is called once.
func Load(names ...string) error {
	l, err := dynlib.Open(names...)
	if err != nil {
		return err
	}
	return l.Bind("cublas", &api)
}

// Status is a call's failure.
type Status uint32

// The ways in which cuBLAS says that memory ran out. The first is what Create gives.
const (
	NotInitialized Status = 1 // CUBLAS_STATUS_NOT_INITIALIZED
	AllocFailed    Status = 3 // CUBLAS_STATUS_ALLOC_FAILED
)

func (s Status) Error() string { return fmt.Sprint("cuBLAS status ", uint32(s)) }

func check(call string, status uintptr) error {
	if uint32(status) == 0 {
		return nil
	}
	return fmt.Errorf("%s: %w", call, Status(status))
}

// Handle enqueues products on one stream. A handle for each stream keeps results repeatable.
type Handle uintptr

const fullPrecisionReduction = 16 // CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION

// New returns a handle for a stream.
func New(s cu.Stream) (h Handle, err error) {
	defer dynlib.KeepSignals()()
	if err := check("cublasCreate", api.Create.Call(uintptr(unsafe.Pointer(&h)))); err != nil {
		return 0, err
	}
	if err := cmp.Or(
		check("cublasSetStream", api.SetStream.Call(uintptr(h), uintptr(s))),
		check("cublasSetMathMode", api.SetMathMode.Call(uintptr(h), fullPrecisionReduction)),
	); err != nil {
		h.Destroy()
		return 0, err
	}
	return h, nil
}

// Destroy destroys the handle, unless it is 0.
func (h Handle) Destroy() {
	if h != 0 {
		api.Destroy.Call(uintptr(h))
	}
}

const (
	realFloat32  = 0  // CUDA_R_32F
	realFloat64  = 1  // CUDA_R_64F
	realFloat16  = 2  // CUDA_R_16F
	realBFloat16 = 14 // CUDA_R_16BF

	computeFloat32 = 68 // CUBLAS_COMPUTE_32F
	computeFloat64 = 70 // CUBLAS_COMPUTE_64F
	computeTF32    = 77 // CUBLAS_COMPUTE_32F_FAST_TF32

	opNone      = 0  // CUBLAS_OP_N
	opTranspose = 1  // CUBLAS_OP_T
	gemmDefault = -1 // CUBLAS_GEMM_DEFAULT
)

var types = map[dtype.DType]uintptr{
	dtype.Float32: realFloat32, dtype.Float64: realFloat64, dtype.Float16: realFloat16, dtype.BFloat16: realBFloat16,
}

// Matrix is the layout of a batch of matrices, in elements. Each is stored by columns.
type Matrix struct {
	Transposed      bool  // what is stored is the operand's transpose
	Leading, Stride int64 // between columns, and between matrices
}

func (m Matrix) op() uintptr {
	if m.Transposed {
		return opTranspose
	}
	return opNone
}

// Product is a batch of C = A B, where C has M rows and N columns, and the sums K terms.
// C has the type in which they are added: float64 if that is Type, and otherwise float32.
type Product struct {
	Type           dtype.DType // of A and B
	M, N, K, Batch int
	A, B, C        Matrix
	TF32           bool // float32 operands may be rounded to 11 bits
}

// LeastCapability returns the compute capability that a product of some type needs.
func LeastCapability(t dtype.DType) int {
	if t == dtype.BFloat16 {
		return 80
	}
	return 50
}

// Multiply enqueues a product.
func (h Handle) Multiply(p *Product, a, b, c cu.Pointer) error {
	// Some versions give wrong results for more matrices than a grid's third axis can count.
	// A round number below that keeps the alignment of each part.
	const most = 1<<16 - 256
	in, out := int64(p.Type.Size()), int64(max(p.Type.Size(), dtype.Float32.Size()))
	for first := 0; first < p.Batch; first += most {
		at := func(m Matrix, size int64) cu.Pointer { return cu.Pointer(int64(first) * m.Stride * size) }
		if err := h.multiply(p, min(p.Batch-first, most), a+at(p.A, in), b+at(p.B, in), c+at(p.C, out)); err != nil {
			return err
		}
	}
	return nil
}

func (h Handle) multiply(p *Product, batch int, a, b, c cu.Pointer) error {
	// On a little-endian host, the start of a word can hold a float32.
	var one, zero uint64 = uint64(math.Float32bits(1)), 0
	in, out, compute, algorithm := types[p.Type], uintptr(realFloat32), uintptr(computeFloat32), gemmDefault
	if p.Type == dtype.Float64 {
		one, out, compute = math.Float64bits(1), realFloat64, computeFloat64
	} else if p.TF32 && p.Type == dtype.Float32 {
		compute = computeTF32
	}
	return check("cublasGemmStridedBatchedEx", api.GemmStridedBatchedEx.Call(
		uintptr(h), p.A.op(), p.B.op(), uintptr(p.M), uintptr(p.N), uintptr(p.K), uintptr(unsafe.Pointer(&one)),
		uintptr(a), in, uintptr(p.A.Leading), uintptr(p.A.Stride),
		uintptr(b), in, uintptr(p.B.Leading), uintptr(p.B.Stride), uintptr(unsafe.Pointer(&zero)),
		uintptr(c), out, uintptr(p.C.Leading), uintptr(p.C.Stride), uintptr(batch), compute, uintptr(algorithm)))
}
