// Package output writes a run's files so that they appear whole or not at all.
package output

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

// File is one output. It opens at its first write. A regular file is written under a temporary
// name beside it; a stream, such as stdout, a pipe or a device, is written directly.
type File struct {
	name     string      // as the user gave it
	target   string      // an absolute path without links; empty for a stream
	existing fs.FileInfo // or nil

	mu        sync.Mutex // a signal may discard the file while it is being written
	open      *os.File
	inherited bool // stdout or stderr, which stay open
	temporary string
	discarded bool
}

func newFile(name string) (*File, error) {
	f := &File{name: name}
	if name == "-" {
		f.name, f.open, f.inherited = "stdout", os.Stdout, true
		f.existing, _ = os.Stdout.Stat() // if stdout is closed, writing will say so
		return f, nil
	}
	existing, err := os.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return nil, f.blame(err)
	case existing.IsDir():
		return nil, f.blame(errors.New("it is a directory"))
	default:
		f.existing = existing
		for _, stream := range []*os.File{os.Stdout, os.Stderr} {
			if info, err := stream.Stat(); err == nil && os.SameFile(info, existing) {
				f.open, f.inherited = stream, true
				return f, nil
			}
		}
		if !existing.Mode().IsRegular() {
			return f, nil
		}
	}
	f.target, err = resolve(name)
	return f, f.blame(err)
}

// resolve follows links to where a file is or would be created. Its directory must exist.
func resolve(path string) (string, error) {
	parent, base := filepath.Split(path)
	parent, err := filepath.EvalSymlinks(cmp.Or(parent, "."))
	if err != nil {
		return "", err
	}
	path = filepath.Join(parent, base)
	link, err := os.Readlink(path)
	switch {
	case err != nil: // not a link
		return filepath.Abs(path)
	case filepath.IsAbs(link):
		return resolve(link)
	}
	return resolve(parent + string(filepath.Separator) + link)
}

// blame words an error with the user's name for the file, not the temporary one.
func (f *File) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %s: %w", f.name, cmp.Or(errors.Unwrap(err), err))
}

// handle returns the open file.
func (f *File) handle() (*os.File, error) {
	if f.open != nil {
		return f.open, nil
	}
	var err error
	if f.target == "" {
		f.open, err = os.OpenFile(f.name, os.O_WRONLY, 0) // may wait for a pipe's reader, so not under the lock
		return f.open, err
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	if f.discarded {
		return nil, os.ErrClosed
	}
	temporary := filepath.Join(filepath.Dir(f.target), ".gpumat-"+rand.Text())
	if f.open, err = os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666); err != nil {
		return nil, err
	}
	f.temporary = temporary
	if f.existing != nil {
		err = f.open.Chmod(f.existing.Mode().Perm())
	}
	return f.open, err
}

func (f *File) Write(p []byte) (int, error) {
	open, err := f.handle()
	if err != nil {
		return 0, f.blame(err)
	}
	n, err := open.Write(p)
	return n, f.blame(err)
}

func (f *File) close() error {
	if f.open == nil || f.inherited {
		return nil
	}
	return f.blame(f.open.Close())
}

func (f *File) rename() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.temporary == "" {
		return nil
	}
	return f.blame(os.Rename(f.temporary, f.target))
}

// discard removes the temporary file, if it is still there.
func (f *File) discard() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.discarded = true
	if f.temporary != "" {
		// The run has ended or failed, and nothing more can be done about these errors.
		_ = f.open.Close()
		_ = os.Remove(f.temporary)
	}
}
