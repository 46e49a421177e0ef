package choose

import (
	"errors"
	"strings"
	"testing"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/internal/console"
)

type fakeGPU struct{ backend.Backend }

func (fakeGPU) Name() string { return CUDA }

// A piece of this size takes one core 0.4 of the time that starting CUDA does.
var piece = Work{MultiplyAdds: 0.4 * startCUDA / perMultiplyAdd}

func TestAuto(t *testing.T) {
	for name, c := range map[string]struct {
		threads int
		work    Work
		failure error
		want    string
	}{
		"moves once it pays": {1, piece, nil, "cpu cpu cuda cuda"},
		"many cores":         {8, piece, nil, "cpu cpu cpu cpu"},
		"serial work":        {8, Work{MultiplyAdds: piece.MultiplyAdds, Width: 1}, nil, "cpu cpu cuda cuda"},
		"costly copies":      {1, Work{MultiplyAdds: piece.MultiplyAdds, Bytes: 1 << 30}, nil, "cpu cpu cpu cpu"},
		"an unusable GPU":    {1, piece, errors.New("broken"), "cpu cpu warning: using the CPU, because CUDA is unavailable: broken\ncpu cpu"},
	} {
		var log strings.Builder
		chooser, err := New(Auto, 0, c.threads, console.New(&log))
		if err != nil {
			t.Fatal(err)
		}
		chooser.openGPU = func() (backend.Backend, error) { return fakeGPU{}, c.failure }
		chooser.hasGPU = func() bool { return true }
		for range 4 {
			log.WriteString(chooser.For(c.work).Name() + " ")
		}
		if got := strings.TrimSpace(log.String()); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestCPUIsFinal(t *testing.T) {
	chooser, err := New(CPU, 0, 1, nil)
	if err != nil || chooser.For(Work{MultiplyAdds: 1e18}).Name() != CPU || chooser.Init != 0 {
		t.Errorf("CUDA was tried; error: %v", err)
	}
}
