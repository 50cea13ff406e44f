//go:build unix && !linux

package host

// This file stands in for pipe_linux.go on the other Unix systems, with ordinary system calls and paths.

import "golang.org/x/sys/unix"

// Only Linux lets a program make system calls without the C library.
func allowRawCalls(int) {}

var rawRead, rawWrite = unix.Read, unix.Write

// shareFolder returns a path by which clang reaches a folder. Only on Linux can a path go through a descriptor.
func (*descriptors) shareFolder(dir string) (string, error) { return dir, nil }
