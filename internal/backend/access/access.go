// Package access gives weft's packages the part of hal that users have no need of.
package access

import (
	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/driver"
)

// HAL wraps drivers' devices, compiles and dispatches kernels, and reports events.
var HAL = hal.Internal(driver.Key{})

// Binding is a buffer from a byte offset on.
type Binding = driver.Binding[hal.Buffer]
