// Package clangevict is the bundled policy for clang's register allocator, compiled to Go.
package clangevict
