//go:build !cgo || !linux

package driver

import "errors"

// Open fails, since this build cannot load a driver.
func Open() (Driver, error) {
	return nil, errors.New("this build has no CUDA support, which needs Linux and cgo (a C compiler, and CGO_ENABLED=1)")
}
