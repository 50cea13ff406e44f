// Package speed is the bundled inlining policy for fast Go binaries, compiled to Go.
package speed
