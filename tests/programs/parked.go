// parked dump: goroutines wait in many ways, while the collector never rests and stacks grow and
// shrink. Prints each stack that the run-time system's own dump ever had, innermost first.
//
// parked COUNT: that many wait for a channel, while one more keeps the process awake.
package main

import (
	"fmt"
	"math/rand"
	"net"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

type till struct {
	sync.Mutex
	prices sync.RWMutex
}

var (
	shop  till
	never = make(chan string)
)

func (t *till) ringUp() { t.Lock() }

func inlined() { shop.prices.RLock() }

//go:noinline
func generic[T any](c chan T) T { return <-c }

//go:noinline
func descend(depth int, secret [16]byte) byte {
	var ballast [200]byte
	ballast[depth] = secret[0]
	switch {
	case depth == 0:
		time.Sleep(150 * time.Millisecond)
		return 0
	case depth%3 == 0:
		return descend(depth-1, secret) + ballast[depth/2]
	}
	return descend(depth-1, secret) - ballast[depth/3]
}

// The collector moves the stack of a goroutine that waits with less of it than it once had.
//
//go:noinline
func swell(depth int) int {
	var ballast [1000]int
	if ballast[depth] = depth; depth > 0 {
		return swell(depth-1) + ballast[depth/2]
	}
	return 0
}

func park() {
	var group sync.WaitGroup
	var pipe [2]int
	var secret [16]byte
	condition := sync.NewCond(new(sync.Mutex))
	listener, _ := net.Listen("unix", "socket")
	copy(secret[:], "hunter"+strings.Repeat("2", 8))
	syscall.Pipe(pipe[:])
	group.Add(1)
	shop.Lock()
	shop.prices.Lock()
	for _, wait := range []func(){
		shop.ringUp,
		func() { inlined() },
		func() { generic(never) },
		func() { make(chan string) <- string(secret[:]) },
		func() { group.Wait() },
		func() { condition.L.Lock(); condition.Wait() },
		func() { listener.Accept() },
		func() { syscall.Read(pipe[0], make([]byte, 1)) },
		func() { defer func() { <-never }(); *(*int)(nil) = 0 },
		func() {
			select {
			case <-never:
			case <-time.After(time.Hour):
			}
		},
	} {
		go wait()
	}
	for i := 0; i < 20; i++ {
		go func() {
			for {
				swell(20)
				descend(rand.Intn(40), secret)
			}
		}()
	}
}

func dump() {
	frame := regexp.MustCompile(`(?m)^(\S+)\(.*\)\n\t(\S+)`)
	seen := map[string]bool{}
	text := make([]byte, 1<<20)
	park()
	for end := time.Now().Add(time.Second); time.Now().Before(end); runtime.GC() {
		for _, one := range strings.Split(string(text[:runtime.Stack(text, true)]), "\n\n") {
			var stack []string
			for _, match := range frame.FindAllStringSubmatch(one, -1) {
				stack = append(stack, match[1]+" "+match[2])
			}
			seen[strings.Join(stack, " < ")] = true
		}
	}
	for stack := range seen {
		fmt.Println(stack)
	}
}

func main() {
	count, err := strconv.Atoi(os.Args[1])
	if err != nil {
		dump()
		return
	}
	var started sync.WaitGroup
	started.Add(count)
	for i := 0; i < count; i++ {
		go func() { started.Done(); generic(never) }()
	}
	started.Wait()
	fmt.Println("ready")
	for end := time.Now().Add(time.Minute); time.Now().Before(end); {
		time.Sleep(5 * time.Millisecond)
	}
}
