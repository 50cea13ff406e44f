package toolchain

import "slices"

// patches lists every change to the compiler. The names that they introduce are declared under hook/seams.
var patches = slices.Concat(hostPatches, inliningPatches, shapingPatches)

var hostPatches = []patch{
	{"gc/main.go", []anchor{
		{"Main", "noder.LoadPackage(", "BeforeFrontEnd(); $call"},
		{"Main", "escape.Funcs(", "BeforeEscapes(); $call"},
		{"Main", "slice.Funcs(", "$call; afterFrontEnd(symABIs, profile)"},
		{"Main", "enqueueFunc(", "enqueueOnce($args)"},
		{"Main", "compileFunctions(", "CompileBatch(func() { $call })"},
		{"Main", "dumpdata()", "AfterBackEnd(); $call"},
		{"Main", "dumpobj()", "WriteObject(dumpobj)"},
	}},
	{"ssagen/pgen.go", []anchor{
		{"Compile", "genssa(", "$call; AfterCodeGen(f, pp)"},
		{"Compile", "pp.Flush()", "beforeAssembly(pp); $call"},
		{"Compile", "weakenGlobalMapInitRelocs(", "WhenEncoded(fn, func() { $call })"},
		{"AllocFrame", "sort.SliceStable(", "$call; reorderVariables(fn, f)"},
	}},
	{"objw/prog.go", []anchor{
		{"NewProgs", "base.Ctxt.CanReuseProgs()", "$call && !KeepProgs"},
	}},
}

var inliningPatches = []patch{
	{"inline/inl.go", []anchor{
		{"CanInlineFuncs", "ir.VisitFuncsBottomUp(", "Policy.Analyze($args)"},
		{"CanInline", "inlineBudget(fn,", "Policy.Budget(fn, $call)"},
		{"canInlineCallExpr", "inlineCostOK(", "policyCostOK(log, $args)"},
		{"mkinlcall", "canInlineCallExpr(", "policyCanInline($args)"},
		{"mkinlcall", `fmt.Printf("%v: inlining call to %v\n"`, "policyAnnounce($args)"},
		{"mkinlcall", `fmt.Printf("%v: inlining call to %v with`, "policyAnnounce($args)"},
		{"mkinlcall", "InlineCall(", "policyInlined(inlIndex, $call)"},
	}},
	{"noder/linker.go", []anchor{
		{"relocIdx", "l.relocObj(", "l.relocObjAndSpares($args)"},
		{"relocFuncExt", "w.Sync(pkgbits.SyncEOF)", "writeSummary(w, name.Func); $call"},
	}},
	{"noder/reader.go", []anchor{
		{"funcExt", "r.Sync(pkgbits.SyncEOF)", "r.readSummary(fn); $call"},
		{"addTailCall", "unifiedHaveInlineBody(", "wrapperInlines(fn, $args)"},
	}},
	{"noder/unified.go", []anchor{
		{"unified", "readBodies(target,", "adoptSpareBodies(); $call"},
		{"readBodies", "inline.CanInlineFuncs(inlDecls,", "$call; dropLateLiterals(target, inlDecls)"},
	}},
	{"escape/escape.go", []anchor{
		{"Funcs", "ir.VisitFuncsBottomUp(", "VisitBatches($args)"},
	}},
	{"walk/compare.go", []anchor{
		{"walkCompare", "reflectdata.EqFor(", "func() (ir.Node, bool) { defer restorePosition(base.Pos); return $call }()"},
	}},
}

var shapingPatches = []patch{
	{assemblerDirs["obj"] + "/plist.go", []anchor{
		{"Flushplist", "linkpatch(", "if !Resuming { $call }"},
		{"Flushplist", "ctxt.Arch.Preprocess(", "if !Resuming { $call; policyPreprocessed(ctxt, s); if Postpones(s) { continue } }"},
		{"Flushplist", "ctxt.Arch.Assemble(", "policyBeforeEncoding(s); $call"},
		{"Flushplist", "linkpcln(", "$call; policyTablesWritten(s)"},
	}},
	{assemblerDirs["arm64"] + "/asm7.go", []anchor{
		{"span7", "buf.finish()", "if PadsEnd(cursym) { $call }"},
	}},
	{assemblerDirs["x86"] + "/asm6.go", []anchor{
		{"span6", "makePjcCtx(", "policyPadding($call, s)"},
		{"oclass", "useAbs(", "($call || movesAddress(p, a))"},
		{"vaddr", "useAbs(", "($call || movesAddress(p, a))"},
	}},
}
