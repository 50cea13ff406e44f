package gotool

import (
	"bytes"
	"errors"
	"fmt"
	"os"

	"github.com/mlpolicy/mlpolicy/internal/cache"
	"github.com/mlpolicy/mlpolicy/internal/golang/profile"
	"github.com/mlpolicy/mlpolicy/internal/golang/toolchain"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// The go command decides which packages a default.pgo or a -pgo flag applies to. It runs the file through
// its tool preprofile, hands the result to their compilers, and keys its cache by that. So by adding to the
// result what the hook needs, we get the profile to the same packages, in every kind of build.

// A preprofile is that result.
type preprofile struct {
	PGO  []byte // what the tool wrote
	Heat []byte // from [wire.EncodeProfile], or nil if the profile says nothing
	Hash string
}

const preprofileMagic = "mlpolicy preprofile\n"

func runPreprofile(call toolCall) error {
	if call.asksVersion() {
		build, err := cache.ThisBuild()
		if err != nil {
			return err
		}
		return printVersion(call, string(cache.NewKey("mlpolicy", build)))
	}
	if err := call.run(toolchain.Root(call.path), Run); err != nil {
		return err
	}
	output := call.flag("o")
	pgo, err := os.ReadFile(output)
	if err != nil {
		return err
	}
	var heat, hash []byte
	p, err := profile.Read([]string{call.flag("i")})
	if err == nil {
		heat, hash = wire.EncodeProfile(p.Heat), []byte(profileHash(p))
	} else if !errors.Is(err, profile.ErrNoSamples) { // the go command lets an empty file hold the place
		fmt.Fprintf(os.Stderr, "mlpolicy: only the compiler's PGO uses this profile: %v\n", err)
	}
	return os.WriteFile(output, append([]byte(preprofileMagic), joinParts(pgo, heat, hash)...), 0o666)
}

// readPreprofile returns nil for a file that is not ours, such as one that -gcflags names.
func readPreprofile(path string) (*preprofile, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	data, ours := bytes.CutPrefix(data, []byte(preprofileMagic))
	if !ours {
		return nil, nil
	}
	p := new(preprofile)
	var hash []byte
	if err := splitParts(data, &p.PGO, &p.Heat, &hash); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	p.Hash = string(hash)
	return p, nil
}
