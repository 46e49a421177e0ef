//go:build cgo && linux

package main

import (
	"encoding/json"
	"errors"
	"os"
)

// jsonFile is a machine's fields and a list of cases. Each case overwrites only the closing
// brackets, so an interrupted run leaves a whole document.
type jsonFile struct {
	*os.File
	end       int64 // where the closing brackets start
	separator string
}

func newJSONFile(path string, m machine) (*jsonFile, error) {
	text, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	f := &jsonFile{File: file, separator: "\n"}
	if err := f.extend(string(text[:len(text)-1]) + `,"cases":[`); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return f, nil
}

func (f *jsonFile) add(r result) error {
	text, err := json.Marshal(r)
	if err == nil {
		err, f.separator = f.extend(f.separator+string(text)), ",\n"
	}
	return err
}

func (f *jsonFile) extend(text string) error {
	_, err := f.WriteAt([]byte(text+"\n]}\n"), f.end)
	f.end += int64(len(text))
	return err
}
