// Package gputest decides what a test does on a machine without a GPU.
package gputest

import (
	"os"
	"testing"

	"github.com/gpumat/gpumat/backend/cuda"
)

// Require skips the test if CUDA is unavailable, or fails it if GPUMAT_REQUIRE_CUDA is 1.
func Require(t testing.TB) {
	t.Helper()
	_, err := cuda.Describe()
	switch {
	case err == nil:
	case os.Getenv("GPUMAT_REQUIRE_CUDA") == "1":
		t.Fatalf("GPUMAT_REQUIRE_CUDA is set, but: %v", err)
	default:
		t.Skipf("CUDA is not tested here: %v", err)
	}
}
