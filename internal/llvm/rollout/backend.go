package rollout

// Register allocation comes after all of LLVM's optimizations, so a source is optimized only once.
// This file makes the module that every rollout then gives to the back end. Most functions never run
// out of registers, and their bodies are left out of it.

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/llvm/clang"
	"github.com/mlpolicy/mlpolicy/internal/llvm/host"
	"github.com/mlpolicy/mlpolicy/internal/llvm/regalloc"
	"github.com/mlpolicy/mlpolicy/internal/llvm/remarks"
)

// A backEndModule is an optimized source.
type backEndModule struct {
	source  *Source
	bitcode string
	stock   []remarks.Allocation // of the functions that evict, under clang's own heuristics
}

// asBuilt returns the source's command at the build's own level of optimization, followed by more arguments.
func (s *Source) asBuilt(more ...string) *clang.Command {
	return clang.Parse(s.Dir, slices.Concat(s.Compiler, s.Flags, commonFlags, more))
}

// backEnd returns the command that turns a file of the source's IR into machine code, and does nothing else.
func (s *Source) backEnd(ir string) *clang.Command {
	return s.asBuilt("-c", "-x", "ir", ir, "-Xclang", "-disable-llvm-passes", "-fdiagnostics-show-hotness", "-o", os.DevNull)
}

// optimize returns a source's module. The first rollout to need it makes it, in a folder that they all share.
func optimize(ctx context.Context, shared string, source *Source) (*backEndModule, error) {
	m := &backEndModule{source: source, bitcode: source.sharedPath(shared, ".bc")}
	scores := source.sharedPath(shared, ".json")
	err := writeOnce(ctx, scores, func(partial string) error { return m.write(ctx, partial) })
	if err != nil {
		return nil, fmt.Errorf("compiling %s, which takes clang and any headers that the build generates: %w", source.Path, err)
	}
	text, err := os.ReadFile(scores)
	if err != nil {
		return nil, err
	}
	return m, json.Unmarshal(text, &m.stock)
}

// write writes the module's bitcode, and then its stock scores to a file.
func (m *backEndModule) write(ctx context.Context, scores string) error {
	ir := m.bitcode + ".ll"
	defer os.Remove(ir)
	if err := m.source.asBuilt(m.source.Path, "-S", "-emit-llvm", "-o", ir).Build(ctx, ""); err != nil {
		return err
	}
	nearlyStock, err := host.NewPolicy(regalloc.Evict.Graph(regalloc.Evict.Start()))
	if err != nil {
		return err
	}
	_, evicts, err := m.source.backEnd(ir).Allocate(ctx, regalloc.Evict.Point, nearlyStock)
	if err != nil {
		return err
	}
	var stock []remarks.Allocation
	if len(evicts) > 0 {
		stock, err = m.writeBitcode(ctx, ir, evicts)
		if err != nil {
			return err
		}
	}
	text, err := json.Marshal(stock)
	if err != nil {
		return err
	}
	return os.WriteFile(scores, text, 0o666)
}

// writeBitcode keeps some functions of a file of IR, and returns their stock scores.
func (m *backEndModule) writeBitcode(ctx context.Context, ir string, kept map[string]bool) ([]remarks.Allocation, error) {
	text, err := os.ReadFile(ir)
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(ir, keepBodies(text, kept), 0o666); err != nil {
		return nil, err
	}
	if err := m.source.backEnd(ir).With("-emit-llvm", "-o", m.bitcode).Build(ctx, ""); err != nil {
		return nil, err
	}
	stock, _, err := m.source.backEnd(m.bitcode).Allocate(ctx, nil, nil)
	return slices.DeleteFunc(stock, func(a remarks.Allocation) bool { return !kept[a.Function] }), err
}

var (
	globalName   = `@("[^"]*"|[-\w$.]+)`
	definition   = regexp.MustCompile(`^define [^@]*` + globalName)
	blockAddress = regexp.MustCompile(`blockaddress\(` + globalName)
)

// keepBodies returns a module's text with only some functions' bodies. The others stay defined, as aliases need, but are empty.
func keepBodies(module []byte, kept map[string]bool) []byte {
	hasLabelsInUse := make(map[string]bool)
	for _, match := range blockAddress.FindAllSubmatch(module, -1) {
		hasLabelsInUse[string(match[1])] = true
	}
	var out bytes.Buffer
	isSkipping := false
	for line := range bytes.Lines(module) {
		isSkipping = isSkipping && !bytes.HasPrefix(line, []byte("}"))
		if isSkipping {
			continue
		}
		out.Write(line)
		match := definition.FindSubmatch(line)
		if match == nil {
			continue
		}
		name := string(match[1])
		// A name with escapes is spelled otherwise in LLVM's questions, so its body stays to be safe.
		isSkipping = !kept[strings.Trim(name, `"`)] && !hasLabelsInUse[name] && !strings.Contains(name, `\`)
		if isSkipping {
			out.WriteString("  unreachable\n")
		}
	}
	return out.Bytes()
}
