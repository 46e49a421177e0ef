package conformance

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync/atomic"
	"testing"

	"github.com/gpumat/gpumat/backend"
)

const (
	// neighbourVariable is set in the copy of the test binary that competes for the GPU.
	neighbourVariable = "GPUMAT_TEST_NEIGHBOUR"
	neighbourIsBusy   = "busy\n"
)

// The driver gives two processes turns on the GPU, and so suspends solves while their rows wait.
// The test is not parallel, since it would slow all the others.
func TestSolveBesideAnotherProcessOnTheGPU(t *testing.T) {
	if testing.Short() {
		t.Skip("too slow for the short suite")
	}
	be := onGPU(t)
	var solves []func()
	for _, s := range []shape{grid, chain, alternating} {
		a := shaped[float64](s, 30_000, 3, denseBlocks)
		solver, b := analyzed(t, be, a, denseBlocks), randomColumns[float64](a.Order, 1)
		want := solve(t, be, a, denseBlocks, 1, b)
		solves = append(solves, func() {
			x := b.Clone()
			if _, err := solver.Solve(t.Context(), 1, x, backend.SolveOptions{Repeat: 2}); err != nil || !sameBits(x.Data, want.Data) {
				t.Fatalf("%s: the solution changed; error: %v", s.name, err)
			}
		})
	}
	round := func() {
		for _, solveAgain := range solves {
			solveAgain()
		}
	}
	if os.Getenv(neighbourVariable) != "" {
		keepBusy(round)
		return
	}
	startNeighbour(t)
	for range 4 {
		round()
	}
}

// keepBusy repeats work until stdin ends.
func keepBusy(work func()) {
	var ended atomic.Bool
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // an error ends it too
		ended.Store(true)
	}()
	fmt.Print(neighbourIsBusy)
	for !ended.Load() {
		work()
	}
}

// startNeighbour runs the test in a second process, from before it returns until the test ends.
func startNeighbour(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	neighbour := exec.Command(self, "-test.run=^"+t.Name()+"$")
	neighbour.Env, neighbour.Stderr = append(os.Environ(), neighbourVariable+"=1"), os.Stderr
	stdin, err := neighbour.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	stdout, err := neighbour.StdoutPipe()
	if err == nil {
		err = neighbour.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewReader(stdout)
	t.Cleanup(func() {
		_ = stdin.Close() // Wait reports any failure
		rest, _ := io.ReadAll(lines)
		if err := neighbour.Wait(); err != nil {
			t.Errorf("the other process: %v\n%s", err, rest)
		}
	})
	if line, err := lines.ReadString('\n'); line != neighbourIsBusy {
		t.Fatalf("the other process said %q; error: %v", line, err)
	}
}
