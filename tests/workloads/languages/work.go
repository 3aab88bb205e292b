// `work shares ROUNDS`, `sleep`, `lock`, `stacks` or `garbage`, in any order.
package main

import (
	"os"
	"runtime"
	"strconv"
	"sync"
	"time"
)

var (
	sink uint32
	lock sync.Mutex
	kept = make([]*[8]*int, 200000)
)

func mix(h, i uint32) uint32 {
	return h*31 + (h>>3 ^ i) // mark: mix
}

//go:noinline
func spin(n uint32) (h uint32) {
	for i := uint32(0); i < n; i++ {
		h = mix(h, i) // mark: spin
	}
	return h
}

func sixty(n uint32) uint32  { return spin(6 * n) } // mark: sixty
func thirty(n uint32) uint32 { return spin(3 * n) }
func ten(n uint32) uint32    { return spin(n) }

func shares(rounds int) {
	for i, n := 0, uint32(1); i < rounds; i++ {
		n = n * 75 % 65537
		sink += sixty(n/2) + thirty(n/2) + ten(n/2)
	}
}

func nap(milliseconds time.Duration) {
	time.Sleep(milliseconds * time.Millisecond) // mark: nap
}

func acquire(done *sync.WaitGroup) {
	for round := 0; round < 4; round++ {
		lock.Lock() // mark: acquire
		sink += spin(30000000)
		lock.Unlock()
		nap(2)
	}
	done.Done()
}

// The runtime walks the stack on the thread's own.
//
//go:noinline
func stacks() {
	text := make([]byte, 4096)
	for i := 0; i < 30000; i++ {
		runtime.Stack(text, false)
	}
}

func main() {
	for i, word := range os.Args {
		switch word {
		case "shares":
			rounds, _ := strconv.Atoi(os.Args[i+1])
			shares(rounds)
		case "sleep":
			nap(300)
		case "lock":
			var done sync.WaitGroup
			done.Add(2)
			go acquire(&done)
			go acquire(&done)
			done.Wait()
		case "stacks":
			stacks()
		case "garbage":
			for k := 0; k < 5000000; k++ {
				kept[k%len(kept)] = new([8]*int)
			}
		}
	}
}
