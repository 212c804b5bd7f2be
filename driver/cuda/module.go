package cuda

import (
	"fmt"

	"github.com/weft/weft/driver/cuda/internal/cu"
	"github.com/weft/weft/internal/backend/crender"
	"github.com/weft/weft/internal/backend/diskcache"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/backend/gpu"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/fault"
)

// generated is an executable that the renderer wrote.
type generated = gpu.Executable[module]

func (d *device) Compile(k *kernel.Kernel, r driver.Request) (driver.Executable, error) {
	if err := d.start(); err != nil {
		return nil, err
	}
	prepared, err := d.compiler.Prepare(k, r)
	if err != nil {
		return nil, err
	}
	if p, err := d.compileProduct(k, prepared, r.Params); err != nil {
		return nil, err
	} else if p != nil {
		return p, nil
	}
	e, err := d.generate(prepared, r.Params)
	if err != nil {
		return nil, err
	}
	return e, nil
}

// generate compiles a kernel with NVRTC.
func (d *device) generate(k *crender.Kernel, params driver.Params) (*generated, error) {
	e, err := d.compiler.Compile(k, params)
	if err != nil {
		return nil, err
	}
	for _, s := range e.Stages {
		if s.Groups > d.maxBlocks {
			return nil, fault.New(fault.Unsupported, "the kernel %s needs %d blocks, and the device allows %d", k.Name, s.Groups, d.maxBlocks)
		}
	}
	return e, nil
}

// module is some source, compiled and loaded.
type module struct {
	handle    cu.Module
	functions []cu.Function // for each stage
}

// build loads a module from the disk, or compiles it if that fails for any reason.
func (d *device) build(r *crender.Program) (m *module, fits bool, err error) {
	key := diskcache.NewKey(fmt.Sprint(d.nvrtc.Major, d.nvrtc.Minor, d.arch, options), r.Source)
	if image := d.disk.Get(key); len(image) > 0 {
		if m, fits, err := d.load(image, r.Stages); err == nil {
			return m, fits, nil
		}
	}
	image, err := d.nvrtc.Compile(r.Source, d.arch, options...)
	if err != nil {
		return nil, false, classify(err)
	}
	d.disk.Put(key, image)
	return d.load(image, r.Stages)
}

func (d *device) load(image []byte, stages []crender.Stage) (m *module, fits bool, err error) {
	err = d.doWithRetry(func() (err error) {
		m, fits = new(module), true
		if m.handle, err = cu.LoadModule(image); err != nil {
			return err
		}
		for _, s := range stages {
			threads := 0
			f, err := m.handle.Function(s.Entry)
			if err == nil {
				threads, err = f.MaxThreads()
			}
			if err != nil {
				m.handle.Unload()
				return err
			}
			m.functions, fits = append(m.functions, f), fits && threads >= s.Threads
		}
		return nil
	})
	return m, fits, err
}

func (d *device) unload(m *module) { d.dispose(m.handle.Unload) }
