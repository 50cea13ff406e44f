// Otto interprets JavaScript by walking its syntax tree.
package main

import (
	"github.com/robertkrimen/otto"

	"github.com/mlpolicy/mlpolicy/models/size/corpus/sample"
)

const script = `
function tree(depth) { return depth == 0 ? [] : [tree(depth - 1), tree(depth - 1)]; }
function size(t) { return t.length ? 1 + size(t[0]) + size(t[1]) : 1; }

var total = size(tree(12)), counts = {}, words = [], i;
for (i = 0; i < 100000; i++) total += i % 7 * 0.5;
for (i = 0; i < 2000; i++) {
	var word = ("w" + i * 7919 % 5003).toUpperCase();
	counts[word] = (counts[word] || 0) + 1;
	words.push(word);
}
words.sort(function(a, b) { return a > b ? -1 : a < b ? 1 : 0; });
words.join(" ").replace(/1+/g, "b").length + JSON.stringify(counts).length`

func main() { sample.Must(otto.New().Run(script)) }
