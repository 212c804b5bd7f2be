// Package crender writes kernels as C for GPUs, in a dialect such as OpenCL C. It
// takes a kernel and a [Target], and gives a [Program]: the source, and the launches
// that run it. It calls no vendor's library. It imports the IR, package expand, and
// the types of package driver.
//
// [New] expands the kernel into core ops, so that its math is weft's own and gives
// the same bits as on the CPU. A [Schedule] picks one of a few templates and sets its
// parameters, and [Kernel.Render] writes the source. Lengths and strides are arguments,
// so one compiled source serves all shapes that have the same schedule.
//
// A group is OpenCL's work-group and CUDA's block. Local memory is the memory that a
// group's threads share.
//
// The source is made only of this package's text and of numbers. No name or text
// from a user reaches it.
package crender

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/lower/expand"
	"github.com/weft/weft/internal/sys/fault"
)

// Target describes a device and its language.
type Target struct {
	// Prelude defines, in the dialect, the types and macros that the templates use:
	//
	//	i8 i16 i32 i64 u8 u16 u32 u64 f32    types
	//	as_i32(x), as_f32(x), …              reinterpret the bits of x
	//	KERNEL(threads)                      starts a kernel whose groups have that size
	//	GLOBAL, LOCAL, RESTRICT, UNROLL      qualifiers, and a hint before a loop
	//	GROUP, THREAD                        the group's number, and the thread's in it
	//	BARRIER                              for the group, and its local memory
	//	LOAD(n, array, p), STORE(n, array, p)   move n elements that may be unaligned
	//	from_half(u32), to_half(f32)         as the core ops
	//
	// It must also turn off the contraction of a multiply and an add.
	Prelude string
	// Float64 defines f64 and as_f64. It is empty if the device lacks them.
	Float64 string

	MaxGroup    int // threads in a group
	LocalMemory int // bytes for a group
	ArgBytes    int // for all of a kernel's arguments
	// Serial says that a group's threads take turns on one core, as on a CPU.
	Serial bool
}

// Program is the source for a kernel, and the launches that run it, in order.
type Program struct {
	Schedule
	Source    string
	Stages    []Stage
	Workspace int64   // the bytes of a scratch buffer, which follows the kernel's own
	Bounds    []int64 // the length that each slot of the Status buffer is for; empty if no index is checked
}

// Stage is one launch, on a one-dimensional grid of groups.
type Stage struct {
	Entry   string
	Groups  int64
	Threads int // in a group
	Args    []Arg
}

// ArgKind says what a launch passes as an argument.
type ArgKind uint8

// The kinds of argument.
const (
	// Memory is the start of the allocation that region Index is in.
	Memory ArgKind = iota
	// Status is a buffer of StatusSlots 64-bit zeros. A failed check stores its index, which is never 0,
	// in the slot for its length. So no atomics are needed to keep an index and its length together.
	Status

	// The others are numbers, which Arg.Word computes.
	offsetArg // where a region starts in its allocation, in elements
	paramArg  // one of the kernel's parameters
	sizeArg   // a length, stride or count
)

// StatusSlots is how many lengths a Status buffer can tell apart. In a kernel that checks
// even more, the rest share the last slot, which then stands for the least of them.
const StatusSlots = 64

// slotFor returns the slot of the Status buffer for indices that are checked against a length.
func (p *Program) slotFor(length int64) int {
	slot := slices.Index(p.Bounds, length)
	switch {
	case slot >= 0:
		return slot
	case len(p.Bounds) < StatusSlots:
		p.Bounds = append(p.Bounds, length)
	default:
		p.Bounds[StatusSlots-1] = min(p.Bounds[StatusSlots-1], length)
	}
	return len(p.Bounds) - 1
}

// Arg is one argument of a stage.
type Arg struct {
	Kind  ArgKind
	Index int

	value int64 // a size, or the bytes to add to an offset
	unit  int64 // the size of the elements that an offset counts
}

// Word returns the argument's value for a launch. The driver supplies the value that stands
// for the status buffer, and a function that gives the one for an allocation.
func (a Arg) Word(regions []driver.Region, params []uint64, status uint64, handle func(driver.Memory) uint64) uint64 {
	switch a.Kind {
	case Memory:
		return handle(regions[a.Index].Memory)
	case Status:
		return status
	case offsetArg:
		return uint64((regions[a.Index].Offset + a.value) / a.unit)
	case paramArg:
		return params[a.Index]
	}
	return uint64(a.value)
}

// Kernel is a kernel that has been prepared for a target.
type Kernel struct {
	*kernel.Kernel
	// Implementation is the accelerator that took the kernel, or driver.Generic. It limits
	// which schedules the kernel can have.
	Implementation string

	target *Target
	passes []kernel.Pass
	outer  []kernel.Store // the stores that need no pass
	matrix *matrix        // nil unless the product template can run the kernel

	// fallback is set if this is only the quick form of a kernel. It is the kernel itself.
	fallback *Kernel
}

// New expands k for a target, and chooses its implementation from a list of accelerators,
// as in driver.Request. It refuses a routine as unsupported.
func New(k *kernel.Kernel, t *Target, accelerators []string) (*Kernel, error) {
	if k.Call != nil {
		return nil, fault.New(fault.Unsupported, "the device cannot %s", k.Call.Name())
	}
	if !prefersQuick(k, t) {
		return prepare(k, t, accelerators), nil
	}
	quick := prepare(k.Quick, t, accelerators)
	quick.fallback = prepare(k, t, accelerators)
	return quick, nil
}

func prepare(k *kernel.Kernel, t *Target, accelerators []string) *Kernel {
	k = expand.Kernel(k, expand.Target{Convert64: true, Scalar: true, NoFloat64: t.Float64 == ""})
	prepared := &Kernel{Kernel: k, target: t, matrix: matrixOf(k)}
	prepared.passes, prepared.outer = k.Passes(k.Facts())
	prepared.Implementation = driver.Implementation(accelerators, k, prepared.suitsProduct)
	return prepared
}

// WithMaxGroup returns the kernel for a target that allows only n threads in a group.
func (k *Kernel) WithMaxGroup(n int) *Kernel {
	limited, target := *k, *k.target
	limited.target, target.MaxGroup = &target, n
	if k.fallback != nil {
		limited.fallback = k.fallback.WithMaxGroup(n)
	}
	return &limited
}

// Render returns the program for a schedule, which must suit the kernel and the target.
func (k *Kernel) Render(s Schedule) (*Program, error) {
	if err := k.checkSchedule(s); err != nil {
		return nil, err
	}
	r := &renderer{Kernel: k, Program: &Program{Schedule: s}}
	if k.fallback != nil {
		r.withFallback()
	} else {
		r.template()
	}
	r.Source = k.target.Prelude
	if r.doubles {
		r.Source += k.target.Float64
	}
	r.Source += r.text.String()
	return r.Program, nil
}

// Generator is the version of the generated code. Tuning records hold it, so raising it
// discards them. Do that when a schedule's code changes enough to outdate their timings.
const Generator = 1

// renderer writes one program.
type renderer struct {
	*Kernel
	*Program
	text    strings.Builder
	doubles bool // the text has f64

	reserved    int64 // the bytes at the start of the workspace that are not for partial results
	fallingBack bool  // the stages being written run only if the quick form has failed
}

// template adds the stages of the schedule's template.
func (r *renderer) template() {
	switch r.Template {
	case Map:
		r.addStage(r.Group, (*stage).elementwise)
	case Transpose:
		r.addStage(r.Group, (*stage).transpose)
	case Product:
		r.addStage(r.Group, (*stage).product)
	case Rows:
		r.rows()
	case Steps:
		r.addStage(r.Group, (*stage).recur)
	}
}

// addStage adds a C kernel function. write fills in its body, and returns the number of groups to launch.
func (r *renderer) addStage(threads int, write func(*stage) (groups int64)) {
	s := &stage{renderer: r, threads: threads, named: make(map[string]bool), indent: 1}
	if r.fallingBack {
		s.line("if (!%s) return;", s.flag(false))
	}
	groups := write(s)
	entry := fmt.Sprint("stage", len(r.Stages))
	fmt.Fprintf(&r.text, "\nKERNEL(%d) void %s(%s) {\n%s%s}\n", threads, entry, strings.Join(s.signature, ", "), &s.head, &s.body)
	r.Stages = append(r.Stages, Stage{Entry: entry, Groups: groups, Threads: threads, Args: s.args})
}

// ctype returns the C type that holds a value, or an element in memory.
func (r *renderer) ctype(t dtype.DType) string {
	r.doubles = r.doubles || t == dtype.Float64
	switch bits := 8 * t.Size(); {
	case t.IsFloat() && bits >= 32:
		return fmt.Sprint("f", bits)
	case t.IsSigned():
		return fmt.Sprint("i", bits)
	default:
		return fmt.Sprint("u", bits)
	}
}
