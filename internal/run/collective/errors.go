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
