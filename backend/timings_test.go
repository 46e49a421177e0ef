package backend

import (
	"slices"
	"testing"
	"time"
)

func TestChunksAddSampleBySample(t *testing.T) {
	var total Timings
	total.Add(Timings{Upload: 1, Compute: []time.Duration{10, 70, 20, 30}})
	total.Add(Timings{Upload: 2, Compute: []time.Duration{2, 2, 4, 6}})
	if total.Upload != 3 || !slices.Equal(total.Compute, []time.Duration{12, 72, 24, 36}) || total.MedianCompute() != 30 {
		t.Errorf("got %+v, with median %v", total, total.MedianCompute())
	}
}
