//go:build mlpolicy_hook

package gc

import "cmd/compile/internal/inline"

func policyDumpobj() { inline.Policy.WriteObject(dumpobj) }
