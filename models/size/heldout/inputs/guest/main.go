// Guest is compiled to WebAssembly, for wazero to run. It ends at once, so the time is that of wazero's compiler.
package main

func main() {
	steps := make(map[int]int)
	for n := 2; n < 1000; n++ {
		for x := n; x != 1; steps[n]++ {
			if x%2 == 0 {
				x /= 2
			} else {
				x = 3*x + 1
			}
		}
	}
	println(len(steps), steps[27], steps[871])
}
