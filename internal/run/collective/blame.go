package collective

import (
	"errors"
	"strings"

	"github.com/weft/weft/hal"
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

// blame names d in err, unless that is nil or names a replica already.
func blame(d *hal.Device, err error) error {
	if err == nil {
		return nil
	}
	return blameNamed(d.String(), err)
}

func blameNamed(device string, err error) error {
	if _, named := errors.AsType[*replicaError](err); named {
		return err
	}
	return &replicaError{device, err}
}
