package weft

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/weft/weft/driver/cpu"
	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/sys/sysinfo"
)

// Device is a processor with its memory. Its String method gives a name such as
// "cpu:0", and others describe it, measure it and wait for it.
type Device = hal.Device

// Manager returns the device layer beneath the runtime.
func (rt *Runtime) Manager() *hal.Manager {
	if !rt.isOpen() {
		return new(hal.Manager)
	}
	return rt.shared.manager
}

// Devices returns the runtime's devices, with the CPU driver's first.
func (rt *Runtime) Devices() []*Device { return rt.Manager().Devices() }

// Device returns the device with a name such as "cpu", "cpu:1", "opencl:0" or
// "gpu:0", in any letter case. If there is none, the error is [ErrNotFound].
func (rt *Runtime) Device(name string) (*Device, error) {
	d, err := rt.Manager().Device(name)
	return d, blame("device", err)
}

// DefaultDevice returns the device on which this view creates arrays.
func (rt *Runtime) DefaultDevice() *Device {
	if rt == nil {
		return nil
	}
	return rt.device
}

// openDevices returns the default one.
func (s *shared) openDevices() (*Device, error) {
	for i := range *s.config.cpuDevices {
		d, err := cpu.NewDevice(cpu.Config{Index: i, MemoryLimit: s.config.memoryLimit})
		if err == nil {
			err = s.manager.Register(d)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := s.manager.Discover(s.config.memoryLimit); err != nil {
		return nil, err
	}
	if !strings.EqualFold(strings.TrimSpace(s.config.defaultDevice), "auto") {
		return s.manager.Device(s.config.defaultDevice)
	}
	own, among := s.ownGPU()
	for i := 0; ; i++ { // by name, as listing the GPUs may test them all
		index := i
		if i < among {
			index = (own + i) % among
		}
		d, err := s.manager.Device(fmt.Sprint("gpu:", index))
		if err != nil {
			return s.manager.Device("cpu")
		} else if d.IsEmulated() {
			continue
		}
		if err = selfTest(s.home(d)); err == nil {
			return d, nil
		}
		s.config.logger.Warn("weft: a GPU failed its self-test, and is not the default device", "device", d.String(), "error", err)
	}
}

// ownGPU returns the GPU that "auto" tries first, among the leading ones that the ranks of an MPI
// job divide: those of the first driver. A context takes hundreds of megabytes, so the ranks
// must not all make one on gpu:0. Outside a job, own is 0.
func (s *shared) ownGPU() (own, among int) {
	gpus := slices.DeleteFunc(s.manager.Devices(), func(d *Device) bool { return d.Kind() != hal.GPU })
	if len(gpus) == 0 {
		return 0, 0
	}
	for among < len(gpus) && gpus[among].Driver() == gpus[0].Driver() {
		among++
	}
	ranks := sysinfo.Sharers()
	own, _ = sysinfo.Part(among, ranks.GPUPlace, ranks.GPUs)
	return own, among
}

// selfTest has a device take data, compile, compute, reduce and give data back.
func selfTest(rt *Runtime) error {
	const n = 1000
	data := make([]float32, n)
	for i := range data {
		data[i] = float32(i)
	}
	x := FromSlice(rt, data)
	defer x.Free()
	sum := JIT(rt, func(x *Array) *Array { return x.Mul(2).Add(1).Sum() })(x)
	defer sum.Free()
	got, err := Item[float32](sum)
	if err == nil && got != n*n {
		err = fmt.Errorf("it summed the first %d odd numbers to %v", n, got)
	}
	return err
}

func (s *shared) checkDevice(d *Device) error {
	switch {
	case d == nil:
		return fault.New(fault.Device, "the device is nil")
	case !s.manager.Has(d):
		return fault.New(fault.Device, "%v is not a device of this runtime", d)
	}
	return nil
}

// ArraySpec describes an argument that need not exist.
type ArraySpec struct {
	DType DType
	Shape []int
}

// Support tells which of a runtime's devices can run a function.
type Support struct {
	Devices []*Device // those that can
	Lacks   []Lack    // why each of the others cannot, perhaps for several reasons
}

// Lack is something that a device does not have, with an op that needs it.
type Lack struct {
	Device  *Device
	DType   DType  // the type that it lacks, unless Routine is set
	Routine string // what it cannot do, such as "sort" or "find eigenvalues"
	Sort    bool   // that is "sort"
	Op      string // "argument" for one that no op uses
	File    string // where the op was first called; empty if unknown
	Line    int
}

// String returns a sentence such as "opencl:0 lacks float64 for mean (at fit.go:12)".
func (l Lack) String() string {
	text := fmt.Sprintf("%v lacks %v for %s", l.Device, l.DType, l.Op)
	if l.Sort {
		text = fmt.Sprintf("%v lacks sorting for %s", l.Device, l.Op)
	} else if l.Routine != "" {
		text = fmt.Sprintf("%v cannot %s for %s", l.Device, l.Routine, l.Op)
	}
	if l.File != "" {
		text += fmt.Sprintf(" (at %s:%d)", path.Base(l.File), l.Line)
	}
	return text
}

// Support traces the program for dense arguments, along with the compiled functions
// that it calls, and compares what it needs with what each device has. It runs nothing.
func (p *Program) Support(ctx context.Context, args ...ArraySpec) (Support, error) {
	home, err := p.place(ctx, nil)
	if err != nil {
		return Support{}, p.blame(err)
	}
	if p.mapping != nil {
		return Support{}, p.blame(fault.New(fault.Unsupported, "a program from PMap has its devices already"))
	}
	layouts := make([]*layout.Layout, len(args))
	for i, arg := range args {
		shape := cloneShape(arg.Shape)
		if err := cmp.Or(dtype.Check(arg.DType), shape.Check()); err != nil {
			return Support{}, p.blame(err)
		}
		layouts[i] = layout.Dense(arg.DType, shape)
	}
	if p.splitting != nil { // one chunk needs what many do
		c := p.splitting.SplitConfig
		c.ChunkSize = math.MaxInt
		p = Compile(p.rt, Split(p.rt, p.body, c).many(), WithName(p.name))
	}
	found, err := p.planFor(ctx, home, layouts)
	if err != nil {
		return Support{}, p.blame(err)
	}
	var s Support
	for _, d := range p.rt.Devices() {
		unmet, err := found.Lacks(ctx, d)
		if err != nil {
			return Support{}, p.blame(err)
		}
		if len(unmet) == 0 {
			s.Devices = append(s.Devices, d)
		}
		for _, need := range unmet {
			lack := Lack{Device: d, DType: need.Type, Routine: need.Routine, Sort: need.Routine == kernel.Sort{}.Name(), Op: "argument"}
			if o := need.Origin; o != nil {
				lack.Op, lack.File, lack.Line = o.Name, o.Site.File, o.Site.Line
			}
			s.Lacks = append(s.Lacks, lack)
		}
	}
	return s, nil
}

// SupportFor is [Program.Support] for a function, which may be a single op such as (*Array).Tanh.
func SupportFor[F Func](rt *Runtime, f F, args ...ArraySpec) (Support, error) {
	if t := reflect.TypeFor[F](); !t.IsVariadic() && t.NumIn() != len(args) {
		return Support{}, blame("support", fault.New(fault.Argument, "the function takes %d arguments, not %d", t.NumIn(), len(args)))
	}
	return Compile(rt, variadic(reflect.ValueOf(f)), WithName("support")).Support(context.Background(), args...)
}
