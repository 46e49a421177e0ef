module github.com/gpumat/gpumat

go 1.26.0

require (
	github.com/james-bowman/sparse v0.0.0-20210729090128-1e6c7dd483e9
	golang.org/x/text v0.45.0
	gonum.org/v1/gonum v0.17.0
	pgregory.net/rapid v1.3.0
)
