// Package access gives weft's own packages the part of hal that is hidden from users:
// wrapping a driver's device, compiling and dispatching kernels, and observing events.
//
// Those functions take internal types, so they cannot be in hal's public API. Instead
// hal.Internal hands them out in exchange for a [driver.Key], a type that only this module
// can name.
//
// Of weft's packages it may import only hal and what hal imports.
package access

import (
	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/driver"
)

// HAL wraps drivers' devices, compiles and dispatches kernels, and reports events.
var HAL = hal.Internal(driver.Key{})

// Binding is a buffer from a byte offset on.
type Binding = driver.Binding[hal.Buffer]
