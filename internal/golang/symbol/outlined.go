package symbol

import "strings"

// OutlinedPrefix starts the name of each routine that holds an outlined sequence of instructions. A hash of
// those follows. The prefix is the runtime's, because debuggers step over that package's private functions.
const OutlinedPrefix = "runtime.outlined."

// IsOutlined reports whether a function is such a routine.
func IsOutlined(name string) bool { return strings.HasPrefix(name, OutlinedPrefix) }
