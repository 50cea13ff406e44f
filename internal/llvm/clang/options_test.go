//go:build clang && linux

package clang

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A driverOption is a row of the table from which clang's driver is built.
type driverOption struct {
	spelling, id, kind, alias string
	values                    int // for the kind MultiArg
}

var optionRow = regexp.MustCompile(`(?m)^OPTION\((?:prefix_)?(\d+), (?:"|\d+ /\* )(?:--|-|/)(.*?)(?:"| \*/), (\w+), (\w+), \w+, (\w+), (?:nullptr|"[^"]*"), [^,]*, ([^,]*), (\d+)`)

// readOptionTable reads the Options.inc of libclang-VERSION-dev, and returns each spelling that the driver accepts.
func readOptionTable(t *testing.T, version string) (options []driverOption) {
	// The table numbers its sets of prefixes. Clang takes "/" only as clang-cl.
	prefixes := map[string]map[string][]string{
		"19": {"1": {"-"}, "2": {"-"}, "3": {"--"}, "4": {"-", "--"}, "5": {"-", "--"}},
		"22": {"1": {"-"}, "3": {"-", "--"}, "6": {"--"}, "8": {"-", "--"}, "12": {"-"}},
	}[version]
	paths := must(filepath.Glob("/usr/lib/llvm-" + version + "/include/clang/*/Options.inc"))
	require.Len(t, paths, 1, "install libclang-%s-dev", version)
	for _, row := range optionRow.FindAllStringSubmatch(string(must(os.ReadFile(paths[0]))), -1) {
		set, name, id, kind, alias, visibility, values := row[1], row[2], row[3], row[4], row[5], row[6], row[7]
		if !strings.Contains(visibility, "DefaultVis") {
			continue
		}
		require.NotEmpty(t, prefixes[set], name)
		for _, prefix := range prefixes[set] {
			options = append(options, driverOption{prefix + name, id, kind, alias, must(strconv.Atoi(values))})
		}
	}
	require.Greater(t, len(options), 2500)
	return options
}

// TestOptionTable gives the parser every option of clang's, in each form that it can take.
func TestOptionTable(t *testing.T) {
	// The options whose every spelling must come out under one name, by clang's own identifiers.
	read := map[string]string{
		"o": "-o", "x": "-x", "O": "-O", "O0": "-O", "O4": "-O", "Ofast": "-O", "c": "-c", "S": "-S", "E": "-E",
		"M": "-M", "MM": "-MM", "MD": "-MD", "MMD": "-MMD", "MG": "-MG", "MP": "-MP", "MF": "-MF", "MJ": "-MJ", "MQ": "-MQ", "MT": "-MT",
		"flto_EQ": "-flto", "fno_lto": "-fno-lto", "target": "--target", "config": "--config", "driver_mode": "--driver-mode",
		"Xclang": "-Xclang", "Xlinker": "-Xlinker", "mllvm": "-mllvm", "Wl_COMMA": "-Wl,", "Wp_COMMA": "-Wp,",
		"fuse_ld_EQ": "-fuse-ld", "ld_path_EQ": "--ld-path", "offload_arch_EQ": "--offload-arch", "offload_host_only": "--offload-host-only",
	}
	names := slices.Collect(maps.Values(read))
	unconfirmed := maps.Clone(separateValues)
	for _, version := range versions {
		for _, option := range readOptionTable(t, version) {
			alone, joined := option.spelling, option.spelling+"value"
			following, known := map[string]map[string]int{ // how many more words each form takes
				"Flag":              {alone: 0},
				"RemainingArgs":     {alone: 0},
				"Joined":            {alone: 0, joined: 0},
				"CommaJoined":       {joined: 0},
				"Separate":          {alone: 1},
				"JoinedOrSeparate":  {alone: 1, joined: 0},
				"JoinedAndSeparate": {joined: 1},
				"MultiArg":          {alone: option.values},
			}[option.kind]
			require.True(t, known, option)
			for word, count := range following {
				arg := splitArgs([]string{word, "a.c", "b.c", "c.c", "d.c"})[0]
				assert.Len(t, arg.Words, 1+count, "%s in clang %s", word, version)
				if count > 0 {
					delete(unconfirmed, word)
				}
				name := read[option.id] + read[option.alias]
				if name != "" {
					assert.Equal(t, name, arg.Option, "%s in clang %s", word, version)
				} else {
					assert.NotContains(t, names, arg.Option, "%s in clang %s", word, version)
				}
			}
		}
	}
	assert.Empty(t, unconfirmed, "no clang has these")
}

// TestLanguages asks each driver what it takes a file of each extension for.
func TestLanguages(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, driver := range []string{"clang-19", "clang++-22"} {
		for _, extension := range append(slices.Collect(maps.Keys(languages)), ".o", ".Cpp", ".txt") {
			path := "file" + extension
			require.NoError(t, os.WriteFile(path, nil, 0o666))
			phases, _ := exec.Command(driver, "-ccc-print-phases", "--offload-host-only", path).CombinedOutput()
			language := Parse("", []string{driver, path}).Inputs[0].Language
			if language == "" {
				language = "object"
			}
			assert.Regexp(t, `input, "`+regexp.QuoteMeta(path+`", `+language)+`(\n|,)`, string(phases), driver)
		}
	}
}

func TestConfigurationFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.Mkdir("etc", 0o777))
	for path, text := range map[string]string{
		"etc/small.cfg":   "# -O3 is too large\n-O\\\nz @lto\n-I <CFGDIR>/llama.cpp\n",
		"etc/lto":         "-flto=thin",
		"etc/clang++.cfg": "-flto",
	} {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o666))
	}
	for _, version := range versions {
		for _, options := range []string{"--config etc/small.cfg", "--config=small.cfg --config-system-dir=etc"} {
			c := parse("clang-" + version + " " + options + " a.c")
			assert.Equal(t, "z", c.Level(), options)
			assert.Equal(t, ThinLTO, c.LTO(), options)
			assert.Len(t, c.Inputs, 1, options)
			assert.False(t, c.AllowsTags(), options)
		}
		assert.Equal(t, NoLTO, parse("clang-"+version+" -fno-lto --config etc/small.cfg").LTO(), "the command line comes last")
		assert.Equal(t, FullLTO, parse("clang++-"+version+" --config-user-dir=etc").LTO(), "a default file")
		assert.Equal(t, NoLTO, parse("clang++-"+version+" --config-user-dir=etc --no-default-config").LTO())
	}
}
