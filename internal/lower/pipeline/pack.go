package pipeline

import (
	"context"

	"github.com/weft/weft/internal/lower/pack"
	"github.com/weft/weft/internal/lower/target"
	"github.com/weft/weft/internal/sys/meter"
)

// Pack is the last stage, which has products read their operands in the target's panels. It is
// apart from the others because it depends on which packed copies of the constants there can be.
//
// It calls provide with the reader of each of r.Constants, or nil. For each that provide returns a
// form for, the plan then takes the copy in that form. Provide may be nil if there are no constants.
func (r *Result) Pack(ctx context.Context, provide func([]*pack.Reader) ([]*pack.Form, error)) error {
	if r.target.Panels == (target.Panels{}) {
		return nil
	}
	packer, readers := pack.New(r.Plan, r.target.Panels), make([]*pack.Reader, len(r.Constants))
	if first := r.Plan.Inputs - len(readers); len(readers) > 0 {
		for i, n := range r.Constants {
			if !n.Type.IsComplex() { // a copy has one type, and kernels read these as reals
				readers[i] = packer.Find(first + i)
			}
		}
		forms, err := provide(readers)
		if err != nil {
			return err
		}
		for i, f := range forms {
			if f != nil {
				packer.Use(first+i, *f)
			}
		}
	}
	if !packer.Finish() {
		return nil
	}
	debug := startDebugging(r.target)
	defer debug.flush()
	return debug.after("pack", &compilation{Result: *r, meter: meter.New(ctx)})
}
