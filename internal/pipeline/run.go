// Package pipeline carries a command's data one way: read, chunk, backend, verify, write.
package pipeline

import (
	"context"
	"time"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/internal/choose"
	"github.com/gpumat/gpumat/internal/console"
	"github.com/gpumat/gpumat/internal/fault"
	"github.com/gpumat/gpumat/internal/output"
	"github.com/gpumat/gpumat/internal/report"
	"github.com/gpumat/gpumat/internal/verify"
	"github.com/gpumat/gpumat/io/mtx"
	"github.com/gpumat/gpumat/matrix"
)

// The values of --precision.
const (
	Single = "single"
	Double = "double"
)

// Config is what all the solvers are told. "-" names stdin or stdout.
type Config struct {
	Command   string
	Inputs    []string
	Output    string
	Info      string // or empty
	Report    string // or empty
	Verify    bool
	Backend   string
	Precision string
	Device    int
	Threads   int
	Repeat    int
	Console   *console.Console
}

// run is the state of one command.
type run struct {
	Config
	ctx     context.Context
	chooser *choose.Chooser
	extras  extras
	results *mtx.Writer
	pivots  *mtx.Writer // or nil

	info     []int32   // of every result so far, if it is to be written
	measures []float64 // likewise: its log det or rcond
	report   report.Report
	worst    float64 // verification ratio
	timings  backend.Timings
	spent    struct{ read, verify, write time.Duration }
}

// clock adds the time until its result is called to a total.
func clock(total *time.Duration) (stop func()) {
	start := time.Now()
	return func() { *total += time.Since(start) }
}

// execute runs work between opening and committing the outputs. It returns fault.ErrResult if all
// was written but some result failed.
func execute(ctx context.Context, cfg Config, files extras, work func(*run) error) (err error) {
	start := time.Now()
	inputs, err := files.inputs(cfg.Inputs)
	if err != nil {
		return err
	}
	outputs, err := output.Open(inputs, cfg.Output, cfg.Info, cfg.Report, files.measures, files.pivots)
	if err != nil {
		return err
	}
	defer outputs.Discard()
	resultFile, infoFile, reportFile := outputs.Files[0], outputs.Files[1], outputs.Files[2]
	measuresFile, pivotsFile := outputs.Files[3], outputs.Files[4]

	r := &run{Config: cfg, ctx: ctx, extras: files, results: mtx.NewWriter(resultFile), report: report.New(cfg.Command, cfg.Precision)}
	if pivotsFile != nil {
		r.pivots = mtx.NewWriter(pivotsFile)
	}
	if r.chooser, err = choose.New(cfg.Backend, cfg.Device, cfg.Threads, cfg.Console); err != nil {
		return err
	}
	err = work(r)
	if closeErr := r.chooser.Current().Close(); err == nil {
		err = closeErr
	}
	if err != nil {
		return err
	}

	if err := r.finishOutputs(infoFile, measuresFile, pivotsFile); err != nil {
		return err
	}
	r.completeReport(time.Since(start))
	if reportFile != nil {
		if err := report.WriteJSON(reportFile, r.report); err != nil {
			return err
		}
	}
	if err := outputs.Commit(); err != nil {
		return err
	}
	cfg.Console.Summary(r.report.Summary())
	if r.report.Failed > 0 || !verify.Passes(r.worst) {
		return fault.ErrResult
	}
	return nil
}

// finishOutputs writes the columns that have a row for each result. Any file may be nil.
func (r *run) finishOutputs(info, measures, pivots *output.File) error {
	defer clock(&r.spent.write)()
	if info != nil {
		w := mtx.NewWriter(info)
		mtx.WriteIntegers(w, r.info)
		if err := w.Flush(); err != nil {
			return err
		}
	}
	if measures != nil {
		w := mtx.NewWriter(measures)
		mtx.WriteDense(w, matrix.Dense[float64]{Rows: len(r.measures), Cols: 1, Data: r.measures})
		if err := w.Flush(); err != nil {
			return err
		}
	}
	if pivots != nil && r.report.Count == 0 { // an old file must not pass for this run's
		_, err := pivots.Write(nil)
		return err
	}
	return nil
}

func (r *run) completeReport(total time.Duration) {
	used, t := r.chooser.Current(), r.timings
	r.report.Backend, r.report.Device = used.Name(), used.Device()
	r.report.Timings = report.Timings{
		Init: report.In(r.chooser.Init + t.Init), Read: report.In(r.spent.read), Upload: report.In(t.Upload),
		Analysis: report.In(t.Analysis), Compute: report.In(t.MedianCompute()), Download: report.In(t.Download),
		Verify: report.In(r.spent.verify), Write: report.In(r.spent.write), Total: report.In(total),
	}
	for _, sample := range t.Compute {
		r.report.Samples = append(r.report.Samples, report.In(sample))
	}
	if r.Verify {
		r.report.Verify = report.Verified(r.worst)
	}
}

// record counts the next results.
func (r *run) record(info ...int32) {
	if r.report.Count += len(info); r.Info != "" {
		r.info = append(r.info, info...)
	}
}

// fail records a result whose info is not 0.
func (r *run) fail(at origin, info int, reason, explanation string) {
	r.report.Fail(at.failure(info, reason))
	r.Console.Errorf("%v: %s (info %d)", at, explanation, info)
}

// verified records the largest verification ratio of a chunk.
func (r *run) verified(at origin, ratio float64) {
	r.worst = max(r.worst, ratio)
	if !verify.Passes(ratio) {
		r.Console.Errorf("%v: verification failed with a ratio of %.3g; it must be under %d", at, ratio, verify.Limit)
	}
}

// multiplyAdds converts a count of T's multiply-adds to real ones, over all the repetitions.
func (r *run) multiplyAdds(count float64, isComplex bool) float64 {
	if isComplex {
		count *= 4
	}
	return count * float64(1+r.Repeat)
}
