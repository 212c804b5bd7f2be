package opencl

import (
	"cmp"
	"sync"

	"github.com/weft/weft/driver/opencl/internal/cl"
	"github.com/weft/weft/internal/backend/crender"
	"github.com/weft/weft/internal/backend/diskcache"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/backend/gpu"
	"github.com/weft/weft/internal/ir/kernel"
)

type executable = gpu.Executable[program]

func (d *device) Compile(k *kernel.Kernel, r driver.Request) (driver.Executable, error) {
	prepared, err := d.compiler.Prepare(k, r)
	if err != nil {
		return nil, err
	}
	e, err := d.compiler.Compile(prepared, r.Params)
	if err != nil {
		return nil, err
	}
	return e, nil
}

// program holds the OpenCL objects that are built from one source.
type program struct {
	handle  cl.Program
	kernels []cl.Kernel // for each stage
	key     diskcache.Key
	unsaved bool

	// A kernel object holds its arguments, so streams take turns to set them and enqueue it.
	mu       sync.Mutex
	word     uint64 // the argument that is being set
	launches int    // that have not finished
}

func (p *program) release() {
	for _, k := range p.kernels {
		k.Release()
	}
	p.handle.Release()
}

// build loads a program from the disk, or builds it if that fails for any reason.
func (d *device) build(r *crender.Program) (p *program, fits bool, err error) {
	if err := d.start(); err != nil {
		return nil, false, err
	}
	key := diskcache.NewKey(d.identity, d.options, r.Source)
	if binary := d.disk.Get(key); binary != nil {
		if handle, err := d.context.Load(d.id, binary, d.options); err == nil {
			if p, fits, err := d.newProgram(handle, r.Stages); err == nil {
				return p, fits, nil
			}
		}
	}
	d.compiled.Add(1)
	handle, err := d.context.Build(d.id, r.Source, d.options)
	if err == nil {
		p, fits, err = d.newProgram(handle, r.Stages)
	}
	if err != nil {
		return nil, false, classify(err)
	}
	p.key = key
	if p.unsaved = d.disk != nil; !fits { // it will never run, so save it now
		d.save(p)
	}
	return p, fits, nil
}

// newProgram creates the kernel objects of a built program, and reports whether they fit the
// device. It releases the handle if it fails.
func (d *device) newProgram(handle cl.Program, stages []crender.Stage) (*program, bool, error) {
	p, fits := &program{handle: handle}, true
	for _, s := range stages {
		k, err := handle.NewKernel(s.Entry)
		if err == nil {
			p.kernels = append(p.kernels, k)
			threads, errThreads := k.Size(d.id, cl.KernelWorkGroupSize)
			local, errLocal := k.Size(d.id, cl.KernelLocalMemSize)
			fits, err = fits && threads >= uint64(s.Threads) && local <= uint64(d.target.LocalMemory), cmp.Or(errThreads, errLocal)
		}
		if err != nil {
			p.release()
			return nil, false, err
		}
	}
	return p, fits, nil
}

// begin counts a launch that is about to be enqueued.
func (p *program) begin() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.launches++
}

// end counts a launch as finished, and saves the program if it ran and is now idle. PoCL generates
// the machine code only at the first run, and can abort if asked for a program's binary while that is running.
func (d *device) end(p *program, ran bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.launches--; ran && p.launches == 0 {
		d.save(p)
	}
}

// save writes a new program's binary to the disk cache.
func (d *device) save(p *program) {
	if p.unsaved {
		p.unsaved = false
		if binary, err := p.handle.Binary(); err == nil {
			d.disk.Put(p.key, binary)
		}
	}
}
