package gotool

// This file records in a binary which policy built it.

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	"github.com/mlpolicy/mlpolicy/internal/golang/profile"
	"github.com/mlpolicy/mlpolicy/internal/model"
)

// A stamp says what built a program, in the build settings that "go version -m" prints. It has no local path.
//
// It reaches the linker in the archive of package main. So it tells how the program was really compiled,
// and a new stamp makes the go command link again.
type stamp struct{ Version, Policy, Model, Plan, Profile string }

const stampAttachment = "stamp"

// Version returns the version of mlpolicy.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func newStamp(m *model.Model) stamp {
	name := m.Name
	if !m.Bundled {
		path, _ := filepath.Abs(name) // "." has a name too
		name = filepath.Base(path)
	}
	return stamp{Version: Version(), Policy: name, Model: m.Hash}
}

const hashDigits = 32

func shortHash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])[:hashDigits]
}

// planHash covers the lines that name code, whatever their order. It is empty if there are none.
func planHash(entries plan.Plan) string {
	var lines []byte
	for _, e := range entries.Canonical() {
		lines = fmt.Appendln(lines, e)
	}
	if lines == nil {
		return ""
	}
	return shortHash(lines)
}

func profileHash(p *profile.Profile) string {
	var hashes []string
	for _, hash := range p.Hashes {
		hashes = append(hashes, hash[:hashDigits])
	}
	return strings.Join(hashes, ",")
}

// String returns lines of build information.
func (s stamp) String() string {
	var info debug.BuildInfo
	add := func(key, value string) {
		if value != "" {
			info.Settings = append(info.Settings, debug.BuildSetting{Key: "mlpolicy." + key, Value: value})
		}
	}
	add("version", s.Version)
	add("policy", s.Policy)
	add("model", s.Model)
	add("plan", s.Plan)
	add("profile", s.Profile)
	return info.String()
}

// stampProgram adds lines to the build information in the linker's -importcfg file.
func stampProgram(path, lines string) error {
	config, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var stamped []byte
	for line := range strings.Lines(string(config)) {
		if quoted, ok := strings.CutPrefix(line, "modinfo "); ok {
			// The go command puts the text between two marks, by which it finds it again.
			const markBytes = 16
			info, err := strconv.Unquote(strings.TrimSpace(quoted))
			if err != nil || len(info) < 2*markBytes {
				return fmt.Errorf("cannot read the build information in %s", path)
			}
			end := len(info) - markBytes
			line = fmt.Sprintf("modinfo %q\n", info[:end]+lines+info[end:])
		}
		stamped = append(stamped, line...)
	}
	return os.WriteFile(path, stamped, 0o666)
}
