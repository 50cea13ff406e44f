package tune

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/internal/llvm/ir"
	"github.com/mlpolicy/mlpolicy/internal/llvm/lto"
)

func inlining(gain int, region ...string) *trial {
	return &trial{Line: lto.Line{Choice: lto.Choice{Aspect: lto.Inlining, Function: region[0]}, Yes: true}, region: region, gain: gain}
}

func TestRegionsEndAtFunctionsThatStay(t *testing.T) {
	main := &ir.Function{Name: "main"}
	stays := &ir.Function{Name: "stays", Callers: []*ir.Function{main}}
	wrapper := &ir.Function{Name: "wrapper", Callers: []*ir.Function{stays, stays}}
	leaf := &ir.Function{Name: "leaf", Callers: []*ir.Function{wrapper}}
	r := &result{Link: &lto.Link{Callees: map[*ir.Function]*lto.Callee{main: {}, stays: {Declined: 1}, wrapper: {Inlined: 2}, leaf: {Inlined: 1, Declined: 1}}}}
	assert.Equal(t, []string{"leaf", "wrapper", "stays"}, r.regionOf(leaf))

	// The policy is held to each decision that was the same for all calls.
	assert.Equal(t, lto.Plan{inlining(0, "stays").Choice: true, inlining(0, "wrapper").Choice: true}, r.planWith([]*trial{inlining(0, "stays")}))
}

func TestTrialsOfALinkShareNoFunction(t *testing.T) {
	a, b, c, d := inlining(0, "a", "main"), inlining(0, "b", "main"), inlining(0, "c", "main"), inlining(0, "d", "b")
	assert.Equal(t, [][]*trial{{a, d}, {b}}, deal([]*trial{a, b, c, d}, 2))
}

func TestWinnersDoNotDependOnEachOther(t *testing.T) {
	outer, inner, beside, loser := inlining(30, "outer", "main"), inlining(20, "inner", "outer"), inlining(10, "beside", "main"), inlining(-5, "loser", "main")
	h := make(history)
	assert.Equal(t, []*trial{outer, beside}, h.judge([]*trial{loser, beside, inner, outer}))
	assert.Nil(t, h[inner.Line], "it is to be tried again")
	assert.Zero(t, h[loser.Line].promiseAgain(loser.before))
	assert.Positive(t, h[loser.Line].promiseAgain(loser.before+100))
}

func TestTheShellReadsTheCommand(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip(err)
	}
	t.Chdir(t.TempDir())
	t.Setenv("CXX", "clang++")
	require.NoError(t, os.Mkdir("clang-build", 0o777))
	for _, name := range []string{"a.o", "b c.o"} {
		require.NoError(t, os.WriteFile(filepath.Join("clang-build", name), nil, 0o666))
	}
	for _, line := range []string{
		"cd clang-build && clang++ *.o -o 'x;y' >log && touch after",
		": && cd clang-build; $CXX a.o \\\n \"b c.o\" -o x\\;y && :",
		"cd clang-build\nmlpolicy cc --inline clang-size clang++ $(echo a.o) b*.o -o \"x;y\"",
	} {
		command, err := expand(t.Context(), line)
		require.NoError(t, err, line)
		words := command.Prefix
		for _, arg := range command.Args {
			words = append(words, arg.Words...)
		}
		assert.Equal(t, "clang++|a.o|b c.o|-o|x;y", strings.Join(words, "|"), line)
		assert.Equal(t, "clang-build", filepath.Base(command.Dir))
	}
	assert.NoFileExists(t, "clang-build/after")

	_, err := expand(t.Context(), "clang 'a.o")
	assert.ErrorContains(t, err, "needs a shell command that runs clang")
}
