package sorting

import (
	"context"

	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/sys/cache"
)

// load returns the routine for one program.
func load(b *vec.Backend, p *vec.Program) (vec.Routine, error) {
	loaded, err := b.Load([]*vec.Program{p})
	if err != nil {
		return nil, err
	}
	return loaded[0], nil
}

var routines = cache.New[vec.Routine](64)

// shared is load for code that serves many plans, and that a key names on its instruction set.
func shared(b *vec.Backend, key string, write func() *vec.Program) (vec.Routine, error) {
	return routines.Load(context.Background(), b.Name+" "+key, func() (vec.Routine, error) { return load(b, write()) })
}

// pass gives generated code the ranking, as the parameters that lower.Bitonic describes.
func (r ranking[W]) pass(f *vec.Frame) {
	f.Params = append(f.Params[:0], uint64(r.magnitude), uint64(r.shift), uint64(r.flip))
}
