package ir

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const text = `source_filename = "a@b.cpp"
@table = constant [1 x ptr] [ptr @virtual], comdat($table)
@.str = private constant [9 x i8] c"@helper(\00"

; Function Attrs: minsize optsize
define dso_local i32 @main() #0 personality ptr @__gxx_personality_v0 {
  invoke void @helper(ptr @.str)
          to label %1 unwind label %2

1:
    #dbg_declare(ptr @virtual, !1)
  call void @helper(ptr @"odd \22name")
  ret i32 0
}

; Function Attrs: inlinehint nounwind
declare void @elsewhere()

define internal void @helper(ptr %0) {
  tail call void @elsewhere()
  ret void
}

; Function Attrs: inlinehint nounwind
define linkonce_odr void @virtual() comdat {
  ret void
}

define available_externally void @"odd \22name"() {
  ret void
}

attributes #0 = { minsize "frame-pointer"="all" }
!0 = !{ptr @helper}
`

func TestRead(t *testing.T) {
	m, err := Read(strings.NewReader(text))
	require.NoError(t, err)
	main, helper := m.byName["main"], m.byName["helper"]
	for _, want := range []Function{
		{Name: "main", Linkage: External, Instructions: 3, Personality: true, ForSize: true, Shape: Shape{Calls: 2, FramePointer: true}},
		{Name: "helper", Linkage: Internal, Instructions: 2, Callers: []*Function{main, main}, Invokes: 1, Shape: Shape{Calls: 1, TailCalls: 1}},
		{Name: "virtual", Linkage: LinkOnce, Instructions: 1, InlineHint: true, NoUnwind: true, References: 1},
		{Name: `odd "name`, Linkage: Available, Instructions: 1, References: 1},
		{Name: "elsewhere", Callers: []*Function{helper}},
	} {
		assert.Equal(t, &want, m.byName[want.Name])
	}
}

func TestAliases(t *testing.T) {
	m, err := Read(strings.NewReader(`@table = constant [1 x ptr] [ptr @complete]
@complete = dso_local unnamed_addr alias void (ptr, i32), ptr @base
@exported = alias void (), ptr @hidden
@replaceable = weak dso_local alias void (), ptr @fallback
define void @first() {
  invoke void @complete()
  call void @base()
  call void @replaceable()
}
define void @base() {
}
define internal void @hidden() {
  call void @base()
}
define void @fallback() {
}
`))
	require.NoError(t, err)
	first, hidden := m.byName["first"], m.byName["hidden"]
	base := m.byName["base"]
	assert.Equal(t, []*Function{hidden, first, first}, base.Callers)
	assert.Equal(t, []string{"complete"}, base.Aliases)
	assert.Equal(t, []int{1, 1}, []int{base.Invokes, base.References})
	assert.Empty(t, m.byName["complete"].Callers)
	assert.Equal(t, 1, hidden.References)
	assert.Empty(t, m.byName["fallback"].Callers)
}

// Each comment is what c++filt prints.
func TestParseName(t *testing.T) {
	words := strings.Fields
	for mangled, want := range map[string]Name{
		"main":      {},
		"_Z99short": {},
		// free()
		"_Z4freev": {Identifiers: words("free")},
		// db::File::Id() const
		"_ZNK2db4File2IdEv": {Identifiers: words("db File Id"), Class: "File"},
		// db::File::File(db::File const&)
		"_ZN2db4FileC2ERKS0_": {Identifiers: words("db File File db File"), Class: "File", Constructor: true},
		// db::File::operator<(int) const
		"_ZNK2db4FileltEi": {Identifiers: words("db File"), Class: "File"},
		// File::Name[abi:cxx11]()
		"_ZN4File4NameB5cxx11Ev": {Identifiers: words("File Name cxx11"), Class: "File"},
		// non-virtual thunk to File::~File()
		"_ZThn16_N4FileD0Ev": {Identifiers: words("File File"), Destructor: true},
		// vtable for std::exception
		"_ZTVSt9exception": {Identifiers: words("exception")},
		// void call<File::File()::$_0>()
		"_Z4callIZN4FileC1EvE3$_0Evv": {Identifiers: words("call File File $_0"), Template: true, Constructor: true},
		// operator<<(std::ostream&, Box<int>)
		"_ZlsRSo3BoxIiE": {Identifiers: words("ostream Box"), Template: true},
		// std::vector<db::File>::~vector()
		"_ZNSt6vectorIN2db4FileEED2Ev": {Identifiers: words("vector db File vector"), Standard: true, Template: true, Destructor: true},
		// std::array<int, 16ul>::size()
		"_ZNSt5arrayIiLm16EE4sizeEv": {Identifiers: words("array size"), Standard: true, Template: true},
	} {
		assert.Equal(t, want, ParseName(mangled), mangled)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(text)
	f.Fuzz(func(t *testing.T, text string) {
		m, err := Read(strings.NewReader(text))
		require.NoError(t, err)
		for _, function := range m.Functions {
			assert.LessOrEqual(t, len(ParseName(function.Name).Class), len(function.Name))
		}
	})
}
