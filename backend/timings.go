package backend

import (
	"slices"
	"time"
)

// Timings says where an operation's time went. Steps that a backend does not need are zero.
type Timings struct {
	Init time.Duration // loading kernels and allocating device memory
	// Upload is moving the caller's arrays to the device: of a sparse matrix, pattern and values.
	Upload time.Duration
	// Analysis is all the planning of a triangular solve, on the host too, and the preparing of
	// its values, which Update does again.
	Analysis time.Duration
	// Compute has one sample. With the option Repeat > 0 it has that many instead, taken after a
	// warm-up, with the input restored before each. A GPU measures them with events.
	Compute  []time.Duration
	Download time.Duration
}

// Add accumulates the time of a further step or chunk, sample by sample.
func (t *Timings) Add(u Timings) {
	t.Init += u.Init
	t.Upload += u.Upload
	t.Analysis += u.Analysis
	t.Download += u.Download
	for i, sample := range u.Compute {
		if i == len(t.Compute) {
			t.Compute = append(t.Compute, 0)
		}
		t.Compute[i] += sample
	}
}

// MedianCompute returns the median of the Compute samples, or 0 if there are none.
func (t *Timings) MedianCompute() time.Duration {
	sorted := slices.Sorted(slices.Values(t.Compute))
	n := len(sorted)
	if n == 0 {
		return 0
	}
	return (sorted[(n-1)/2] + sorted[n/2]) / 2
}
