package mlpolicy

import (
	"embed"
	"io/fs"
)

//go:embed spec/*.go tensor/*.go logger/*.go policies/*.go policies/*/*.go
//go:embed internal/golang/callsite/*.go internal/golang/point/inline/*.go internal/golang/plan/*.go internal/golang/point/shape/*.go internal/golang/symbol/*.go internal/golang/wire/*.go
//go:embed internal/golang/hook
//go:embed evaluator/*.go evaluator/aot/*.go evaluator/interp/*.go evaluator/kernels/*.go evaluator/kernels/*.s
//go:embed internal/logs/bench/*.go internal/logs/logfile/*.go internal/logs/replay/*.go internal/logs/runner/*.go
var source embed.FS

// Source returns the packages that a compiled model needs, by their paths in this module.
// The mlpolicy command builds compilers from them, so that it needs no checkout.
// They use only the standard library. Their test files are there too.
func Source() fs.FS { return source }
