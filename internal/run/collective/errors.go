package collective

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/sys/fault"
)

// replicaError is a failure with the device on which it happened.
type replicaError struct {
	device string
	error
}

func (e *replicaError) Error() string {
	return "on " + e.device + ": " + strings.TrimPrefix(e.error.Error(), e.device+": ")
}

func (e *replicaError) Unwrap() error { return e.error }

// onDevice adds the name of d to err, unless err is nil or already names a device.
func onDevice(d *hal.Device, err error) error {
	if err == nil {
		return nil
	}
	return onDeviceNamed(d.String(), err)
}

func onDeviceNamed(device string, err error) error {
	if _, named := errors.AsType[*replicaError](err); named {
		return err
	}
	return &replicaError{device, err}
}

// refuseDivergence returns the error for a collective under a condition that is not sure to be the same on every replica.
func refuseDivergence(collective, control *graph.Origin) error {
	return fault.New(fault.Unsupported, "%s is inside %s, whose condition could differ between replicas; "+
		"reduce the condition with a collective last of all, as in ax.Max(condition), or move the collective out", locate(collective), locate(control))
}

// errConditionDiffers is for processes that have found different values for a condition.
func errConditionDiffers(control *graph.Origin) error {
	return fault.New(ErrMismatch, "the condition of %s differs between ranks, so a replicated argument or closed-over array that it reads does; "+
		"pass every rank the same, or reduce the condition with a collective", locate(control))
}

// locate returns an op's name and its line, as in "psum (at fit.go:12)".
func locate(op *graph.Origin) string {
	if op.Site.File == "" {
		return op.Name
	}
	return fmt.Sprintf("%s (at %s:%d)", op.Name, path.Base(op.Site.File), op.Site.Line)
}
