// Go moves and walks the stacks of its own code. The C beside it is ordinary.
package main

/*
__attribute__((noinline)) int triple(int number) { return number * 3 + 1000; }
*/
import "C"

import (
	"fmt"
	"runtime"
)

func descend(depth int) int {
	if depth == 0 {
		runtime.GC()
		return int(C.triple(C.int(runtime.Callers(0, make([]uintptr, 50)))))
	}
	return descend(depth-1) + 1
}

func main() {
	results := make(chan int)
	for i := 0; i < 4; i++ {
		go func() { results <- descend(5000) }()
	}
	fmt.Println(<-results, <-results, <-results, <-results)
}
