// Runs the module that the first argument names, with this process's files and environment.
const { WASI } = require("wasi");
const args = process.argv.slice(1);
const wasi = new WASI({ version: "preview1", args, env: { ...process.env, PWD: process.cwd() }, preopens: { "/": "/" }, returnOnExit: false });
const compiled = new WebAssembly.Module(require("fs").readFileSync(args[0]));
wasi.start(new WebAssembly.Instance(compiled, { wasi_snapshot_preview1: wasi.wasiImport }));
