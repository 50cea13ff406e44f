// Package clangsize is the bundled policy for clang's inliner under -Oz, compiled to Go.
package clangsize
