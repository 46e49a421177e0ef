package conformance

import (
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/matrix"
)

// mixedCall has orders that need a workspace and several launches, and any further ones.
func mixedCall(t *testing.T, be backend.Backend, op operation, how arrangement, further ...int) *viewCall {
	var matrices []matrix.Dense[complex128]
	for _, n := range append([]int{5, 0, 40, 132}, further...) {
		matrices = append(matrices, withFailure[complex128](op, n)[:2]...)
	}
	problems := pose(t, op, 2, matrices...)
	return arrange(op, how, nil, problems, attempt(t, be, op, extras{}, problems...))
}

func TestGraphsReplayCalls(t *testing.T) {
	run(t, func(t *testing.T, be backend.Backend) {
		eachOperation[complex128](t, operation.always, func(t *testing.T, op operation) {
			s, other := closing(be.NewStream())(t), closing(be.NewStream())(t)
			c := mixedCall(t, be, op, arrangements[1], reach(be, nil, nil, []int{513})...) // which takes a cooperative launch
			plan, buffer := c.prepare(t, be, s)
			closing(plan, nil)(t)
			closing(buffer, nil)(t)
			graph := closing(s.Capture(func() error {
				if err := s.Wait(); !errors.Is(err, backend.ErrArgument) {
					t.Errorf("waiting within a capture gives %v", err)
				}
				return plan.Enqueue(s, c.operands)
			}))(t)
			if fault := c.differs(t, s, buffer, c.before, nil); fault != "" {
				t.Fatalf("capturing did some work: %s", fault)
			}
			for _, on := range []backend.Stream{s, other, s} {
				must(t, on.Upload(buffer.Memory(), backend.HostMemory(c.before)))
				must(t, graph.Launch(on))
				if fault := c.differs(t, on, buffer, c.after, &c.operands.Workspace); fault != "" {
					t.Fatalf("a replay is wrong: %s", fault)
				}
			}
		})
	})
}

func TestAFailedCaptureLeavesTheStreamUsable(t *testing.T) {
	run(t, func(t *testing.T, be backend.Backend) {
		s, cause := closing(be.NewStream())(t), errors.New("the caller's failure")
		if graph, err := s.Capture(func() error { return cause }); graph != nil || !errors.Is(err, cause) {
			t.Errorf("got %v", err)
		}
		mixedCall(t, be, named("invert"), arrangements[0]).check(t, be, s, "after a failed capture")
	})
}

// The streams share one plan, whose own workspace they must not share.
func TestStreamsRunSideBySide(t *testing.T) {
	run(t, func(t *testing.T, be backend.Backend) {
		eachOperation[complex128](t, operation.always, func(t *testing.T, op operation) {
			calls := []*viewCall{mixedCall(t, be, op, arrangements[0]), mixedCall(t, be, op, arrangements[0])}
			plan := closing(be.Plan(calls[0].problem))(t)
			var streams []backend.Stream
			var buffers []backend.Buffer
			var all sync.WaitGroup
			for _, c := range calls {
				s := closing(be.NewStream())(t)
				buffer, inputs := closing(c.upload(t, be, s), nil)(t), closing(be.Alloc(len(c.before)))(t)
				must(t, s.Copy(inputs.Memory(), buffer.Memory()))
				streams, buffers = append(streams, s), append(buffers, buffer)
				all.Go(func() {
					for range 8 {
						if err := errors.Join(s.Copy(buffer.Memory(), inputs.Memory()), plan.Enqueue(s, c.operands)); err != nil {
							t.Error(err)
						}
					}
				})
			}
			all.Wait()
			for i, c := range calls {
				if fault := c.differs(t, streams[i], buffers[i], c.after, nil); fault != "" {
					t.Errorf("stream %d: %s", i, fault)
				}
			}
		})
	})
}

// Such a batch crosses the bus in many chunks, some of which hold several orders.
func TestLargeHostCallsGiveTheBitsOfSmallOnes(t *testing.T) {
	run(t, func(t *testing.T, be backend.Backend) {
		eachOperation[complex128](t, operation.always, func(t *testing.T, op operation) {
			var matrices []matrix.Dense[complex128]
			for _, n := range []int{31, 0, 8, 48, 3} {
				matrices = append(matrices, withFailure[complex128](op, n)[:2]...)
			}
			few := pose(t, op, 3, matrices...)
			const rounds = 60
			many := slices.Repeat(few, rounds)
			wantSame(t, "chunks", attempt(t, be, op, extras{}, many...), slices.Repeat(attempt(t, be, op, extras{}, few...), rounds))
			if op.solves() {
				solver, info := newSolver(t, be, op, extras{}, many...)
				wantSame(t, "a solver's chunks", solveAgain(t, solver, info, 0, many...), slices.Repeat(withoutSolver(t, be, op, few...), rounds))
			}
		})
	})
}
