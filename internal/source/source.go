// Package source gives the mlpolicy command the part of this module's source that it builds programs from.
package source

import (
	"io/fs"
	_ "unsafe" // for go:linkname

	_ "github.com/mlpolicy/mlpolicy" // which embeds the files
)

// FS returns the packages that patched tools and generated models need, by their paths in this module.
// They use only the standard library, apart from their tests, which are there too.
//
// Its body is in the module's root package. A variable that the root package set when it starts
// would do as well, but would keep the files in every program that imports that package.
//
//go:linkname FS
func FS() fs.FS
