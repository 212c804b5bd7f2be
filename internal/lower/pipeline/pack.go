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
// It calls provide with the form in which the plan would read each of r.Constants, or nil. For each that
// provide reports true for, the plan then takes the copy in that form, which provide may
// change with [pack.Form.From]. Provide may be nil if there are no constants.
func (r *Result) Pack(ctx context.Context, provide func([]*pack.Form) ([]bool, error)) error {
	if r.target.Panels == (target.Panels{}) {
		return nil
	}
	packer, forms := pack.New(r.Plan, r.target.Panels), make([]*pack.Form, len(r.Constants))
	if first := r.Plan.Inputs - len(forms); len(forms) > 0 {
		for i := range forms {
			forms[i] = packer.Find(first + i)
		}
		provided, err := provide(forms)
		if err != nil {
			return err
		}
		for i, ok := range provided {
			if ok {
				packer.Use(first+i, *forms[i])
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
