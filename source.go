package mlpolicy

// The mlpolicy command builds patched Go tools and standalone models from this module's own source, so that it
// needs no checkout. Only a file at the top of the module can embed packages from all over it, so that happens here.
// Package internal/source reaches the files by the linker's name, and this package exports nothing for them.

import (
	"embed"
	"io/fs"
	_ "unsafe" // for go:linkname
)

//go:embed spec/*.go tensor/*.go logger/*.go policies
//go:embed evaluator/*.go evaluator/aot/*.go evaluator/interp/*.go evaluator/kernels/*.go evaluator/kernels/*.s
//go:embed internal/golang/callsite internal/golang/hook internal/golang/plan internal/golang/point internal/golang/symbol internal/golang/wire
//go:embed internal/logs/bench/*.go internal/logs/logfile/*.go internal/logs/replay/*.go internal/logs/runner/*.go
var source embed.FS

//go:linkname embeddedSource github.com/mlpolicy/mlpolicy/internal/source.FS
func embeddedSource() fs.FS { return source }
