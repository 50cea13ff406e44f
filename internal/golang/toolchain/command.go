package toolchain

// This file asks the go command questions, and reads its answers.

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
)

// Output is cmd.Output, with what cmd wrote to stderr as the error.
func Output(cmd *exec.Cmd) ([]byte, error) {
	out, err := cmd.Output()
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return out, err
	}
	said := string(bytes.TrimSpace(exit.Stderr))
	if said == "" {
		return out, fmt.Errorf("%s: %v", cmd.Path, exit)
	}
	return out, errors.New(said)
}

// Env runs cmd, a go command with no verb yet, to learn the values of some of its variables.
func Env(cmd *exec.Cmd, names ...string) (map[string]string, error) {
	cmd.Args = slices.Concat(cmd.Args, []string{"env", "-json"}, names)
	out, err := Output(cmd)
	if err != nil {
		return nil, err
	}
	var values map[string]string
	return values, json.Unmarshal(out, &values)
}

// List runs cmd, a go list -json, and returns what it says of each package.
func List[Package any](cmd *exec.Cmd) ([]Package, error) {
	out, err := Output(cmd)
	var packages []Package
	for decoder := json.NewDecoder(bytes.NewReader(out)); err == nil && decoder.More(); {
		var pkg Package
		err = decoder.Decode(&pkg)
		packages = append(packages, pkg)
	}
	return packages, err
}
