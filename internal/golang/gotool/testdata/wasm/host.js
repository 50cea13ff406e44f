// Prints what library.go exports, and the result of a call.
const wasi = new (require("wasi").WASI)({ version: "preview1" });
const compiled = new WebAssembly.Module(require("fs").readFileSync(process.argv[2]));
const host = { descend: (depth, scale) => instance.exports.sum(depth, scale) };
const instance = new WebAssembly.Instance(compiled, { wasi_snapshot_preview1: wasi.wasiImport, host });
wasi.initialize(instance);
console.log(Object.keys(instance.exports).join(" "), String(instance.exports.sum(20, 3)));
