package plan

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
)

var grammar = Grammar{
	{Verbs: []Verb{Stock, Keep}, Kinds: []string{Package, Func}},
	{Verbs: []Verb{Stock, Inline, NoInline}, Kinds: []string{Call}, Question: "call"},
	{Verbs: []Verb{Compact, Fast}, Kinds: []string{Package, Func}, Question: "shape"},
}

func TestPlanMatch(t *testing.T) {
	for _, test := range []struct {
		entry, pkg, name string
		want             bool
	}{
		{"package net", "net", "Dial", true},
		{"package net", "net_test", "TestDial", true},
		{"package net", "net/http", "Get", false},
		{"package net/...", "net", "Dial", true},
		{"package net/...", "net/http", "Get", true},
		{"package net/...", "network", "F", false},
		{"package .../internal/...", "a/internal/b", "F", true},
		{"func net.Dial", "net", "Dial", true},
		{"func net.Dial", "net", "DialTCP", false},
		{"func net.Dial...", "net", "DialTCP", true},
		{"func p.(*T)...", "p", "(*T).M", true},
		{"func ...Alloc...Test", "p", "AllocTest", true},
		{"func ...ab...b", "p", "ab", false},
		{"func slices.Sort", "slices", "Sort[go.shape.[]int,go.shape.int]", true},
		{"func p.(*T[...]).M", "p", "(*T[int]).M", true},
		{"func p.F[go.shape.struct { a int }]", "p", "F[string]", true},
		{"func gopkg.in/yaml%2ev3.Marshal", "gopkg.in/yaml.v3", "Marshal", true},
	} {
		plan, err := grammar.Parse("plan", []byte("mlpolicy plan 1\nstock "+test.entry))
		require.NoError(t, err)
		assert.Equal(t, test.want, len(plan.Patterns().Match(test.pkg, test.name)) == 1, "%+v", test)
	}
}

func parse(t *testing.T, lines ...string) Plan {
	plan, err := grammar.Parse("plan", []byte(Header+"\n"+strings.Join(lines, "\n")))
	require.NoError(t, err)
	return plan
}

// The index must find what trying every entry finds.
func TestIndex(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	join := func(most int, pieces ...string) (text string) {
		for range 1 + random.IntN(most) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	matches := 0
	for range 200 {
		var plan Plan
		for range 60 {
			plan = append(plan, Entry{Verb: Stock, Kind: join(1, Package, Func), Pattern: join(4, "a", "b", "/a", ".b", ".F", "...")})
		}
		pkg, name := "a"+join(2, "", "b", "/a", ".b", "_test"), join(1, "F", "b.F")
		var want Plan
		for _, e := range plan {
			if e.Kind == Func && match(e.Pattern, pkg+"."+name) || e.coversPackage(pkg) {
				want = append(want, e)
			}
		}
		require.ElementsMatch(t, want, plan.Patterns().Match(pkg, name))
		matches += len(want)
	}
	assert.Greater(t, matches, 200)
}

// Two plans have equal answers to a reader's queries exactly if the reader would have seen no difference.
func TestAnswersFollowWhatWasRead(t *testing.T) {
	lines := []string{"stock package go/...", "fast func a.F", "keep func a.F...", "stock package b", "inline call a.F > g", "stock call a.G > g"}
	const irrelevant = 0b101000 // the lines for b and a.G
	read := func(chosen int) (seen string, answers map[symbol.ID]Verb) {
		var some []string
		for i, line := range lines {
			if chosen>>i&1 == 1 {
				some = append(some, line)
			}
		}
		table := parse(t, some...).Table()
		r := NewReader(table)
		seen = fmt.Sprint(r.Func("go", "(*struct { a.T }).M"), r.Func("a", "F[int]"), r.Call(symbol.NameID("a.F > g")))
		return seen, table.Answers(r.Queries())
	}
	for a := range 1 << len(lines) {
		seenA, answersA := read(a)
		for b := range a {
			seenB, answersB := read(b)
			require.Equal(t, (a^b)&^irrelevant == 0, seenA == seenB)
			require.Equal(t, seenA == seenB, maps.Equal(answersA, answersB), "plans %b and %b", a, b)
		}
	}
}

func TestTheMostSpecificShapeWins(t *testing.T) {
	patterns := parse(t, "fast func p.(*T)...", "compact func p.(*T).String", "compact package ...", "fast package p/q", "compact package p/q/...").Patterns()
	assert.Equal(t, Compact, patterns.Match("p", "(*T).String").First(Compact, Fast))
	assert.Equal(t, Fast, patterns.Match("p", "(*T).Next").First(Compact, Fast))
	assert.Equal(t, Compact, patterns.Match("p", "F").First(Compact, Fast))
	assert.Equal(t, Fast, patterns.Match("p/q", "F").First(Compact, Fast))
	assert.Empty(t, patterns.Match("p", "F").First(Stock))
}

func TestCommandsHaveTheirOwnLines(t *testing.T) {
	plan := parse(t, "policy size", "profile a.pprof", "profile 'my b.pprof'",
		"command x/a", "policy ./my model", "inline call p.f > g", "command x/b", "keep func p.f", "command all", "noinline call p.f > g")
	assert.Equal(t, []string{"x/a", "x/b"}, plan.Commands())
	assert.Equal(t, []string{"./my model"}, plan.For("x/a").Setting(Policy))
	assert.Equal(t, []string{"size"}, plan.For("x/b").Setting(Policy))
	assert.Equal(t, []string{"a.pprof", "my b.pprof"}, plan.For("x/a").Setting(Profile))
	assert.Equal(t, "[inline call p.f > g]", fmt.Sprint(plan.For("x/a").Canonical()))
	assert.Equal(t, "[noinline call p.f > g keep func p.f]", fmt.Sprint(plan.For("x/b").Canonical()))
	assert.Equal(t, "[noinline call p.f > g]", fmt.Sprint(plan.For("").Canonical()))
}

func TestPlanAsPeopleTypeIt(t *testing.T) {
	const text = "# hot code||  mlpolicy\tplan 1 # ours|stock  func\tp.F#why||stock package q"
	for _, end := range []string{"\n", "\r\n", "\r", "\u2028"} {
		plan, err := grammar.Parse("plan", []byte(strings.ReplaceAll(text, "|", end)))
		require.NoError(t, err)
		assert.Equal(t, Plan{{Verb: Stock, Kind: Func, Pattern: "p.F", Line: 4}, {Verb: Stock, Kind: Package, Pattern: "q", Line: 6}}, plan)
	}
}

func TestPlanErrors(t *testing.T) {
	for text, want := range map[string]string{
		"# nothing\n":                                                  `plan is empty`,
		"stock func f":                                                 `plan:1: a plan starts with the line "mlpolicy plan 1"`,
		"mlpolicy plan 2":                                              `plan:1: the plan has version "2"`,
		"mlpolicy plan 1\n\nstock function f":                          `plan:3: found "stock function f", want`,
		"mlpolicy plan 1\nstock func":                                  `plan:2: found "stock func", want`,
		"mlpolicy plan 1\nstock func f g":                              `want one pattern on each line`,
		"mlpolicy plan 1\ninline func f":                               `want one of`,
		"mlpolicy plan 1\ninline call f":                               `CALLER > CALLEE`,
		"mlpolicy plan 1\ninline call f > > g":                         `want one pattern`,
		"mlpolicy plan 1\ninline call f>g\nnoinline call f[int] > g@1": `plan:3: line 2 has already decided that call`,
		"mlpolicy plan 1\nfast func f\ncompact func f":                 `plan:3: line 2 has already decided that shape`,
		"mlpolicy plan 1\npolicy size\npolicy speed":                   `plan:3: line 2 has already decided that policy`,
		"mlpolicy plan 1\ncommand ./cmd/a":                             `name packages by import path`,
		"mlpolicy plan 1\nstock func f[int":                            `brackets`,
		"mlpolicy plan 1\nstock package ./...":                         `name packages by import path`,
	} {
		_, err := grammar.Parse("plan", []byte(text))
		assert.ErrorContains(t, err, want)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte("mlpolicy plan 1\nstock func p.(*T[...]).M... # hot\nstock package a/...\ninline call p.f > g@2 > q.H"))
	f.Fuzz(func(t *testing.T, text []byte) {
		plan, err := grammar.Parse("plan", text)
		if err != nil {
			return
		}
		for _, entry := range plan {
			if entry.Kind == "package" {
				assert.NotEmpty(t, Patterns{entry}.Match(entry.Pattern, "F"), fmt.Sprint(entry))
			} else if again, err := grammar.Parse("plan", fmt.Appendf(nil, "%s\n%v", Header, entry)); err == nil {
				assert.Equal(t, entry.Kind, again[0].Kind)
			}
		}
	})
}
