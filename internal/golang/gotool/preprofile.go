package gotool

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/mlpolicy/mlpolicy/internal/golang/profile"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// This file gets the profile of the go command's own PGO to the hook.
//
// The go command decides which packages a default.pgo or a -pgo flag applies to. It runs the file through
// its tool preprofile, hands the result to their compilers, and keys its cache by that. So by adding to the
// result what the hook needs, we get the profile to the same packages, in every kind of build.

// The result is a line with the profile's hash and its heat, followed by what the tool wrote.
// The heat is from [wire.EncodeProfile]. Both are empty if the profile says nothing.
const preprofileHeader = "mlpolicy preprofile %q %q\n"

func runPreprofile(call toolCall) error {
	if err := call.run(Run); err != nil {
		return err
	}
	output := call.flag("o")
	pgo, err := os.ReadFile(output)
	if err != nil {
		return err
	}
	var heat []byte
	var hash string
	p, err := profile.Read([]string{call.flag("i")})
	if err == nil {
		heat, hash = wire.EncodeProfile(p.Heat), profileHash(p)
	} else if !errors.Is(err, profile.ErrNoSamples) { // the go command lets an empty file hold the place
		fmt.Fprintf(os.Stderr, "mlpolicy: only the compiler's PGO uses this profile: %v\n", err)
	}
	return os.WriteFile(output, append(fmt.Appendf(nil, preprofileHeader, hash, heat), pgo...), 0o666)
}

// usePreprofile takes apart the file that the go command gave the compiler.
// The compiler gets its own part back, and the hook gets the heat unless the user has named another profile.
func (c *compilation) usePreprofile(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	header, pgo, _ := bytes.Cut(data, []byte("\n"))
	var hash, heat string
	if _, err := fmt.Sscanf(string(header), preprofileHeader, &hash, &heat); err != nil {
		return nil // the file is not ours, such as one that -gcflags names
	}
	work := filepath.Dir(c.call.flag("o"))
	c.call.setFlag("pgoprofile", filepath.Join(work, pgoFile))
	if err := os.WriteFile(filepath.Join(work, pgoFile), pgo, 0o666); err != nil {
		return err
	}
	if c.Settings.Stock || c.Profiled && !c.Settings.BundledProfile || heat == "" {
		return nil
	}
	if c.Settings.BundledProfile {
		standard, err := os.ReadFile(c.Settings.HeatFile)
		if err != nil {
			return err
		}
		heat += string(standard)
	}
	c.Settings.HeatFile, c.Settings.BundledProfile = filepath.Join(work, heatFile), false
	c.Stamp.Profile = hash
	return os.WriteFile(c.Settings.HeatFile, []byte(heat), 0o666)
}
