// gateway LISTEN: renders pages, passes requests on, and keeps an index and a cache.
package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"runtime"
	"sync/atomic"
	"time"
)

type entry struct{ next, previous *entry }

var (
	matching atomic.Int64
	garbage  atomic.Pointer[[]byte]
	index    []*entry
	cache    []byte
	upstream = http.Client{Transport: &http.Transport{MaxConnsPerHost: 8, MaxIdleConnsPerHost: 8}}
)

//go:noinline
func matchRules() (hash int) {
	for end := time.Now().Add(time.Duration(matching.Load())); time.Now().Before(end); {
		for i := 0; i < 20000; i++ {
			hash = hash*31 + i
		}
	}
	return hash
}

//go:noinline
func renderPage() (size int) {
	for end := time.Now().Add(2500 * time.Microsecond); time.Now().Before(end); {
		for i := 0; i < 20000; i++ {
			size ^= size<<3 ^ i
		}
	}
	return size
}

func proxy(w http.ResponseWriter, url string) {
	answer, err := upstream.Get(url)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer answer.Body.Close()
	io.Copy(io.Discard, answer.Body)
}

func handle(w http.ResponseWriter, request *http.Request) {
	switch request.URL.Path {
	case "/page":
		fmt.Fprint(w, matchRules(), renderPage())
	case "/reload":
		matching.Store(int64(12500 * time.Microsecond))
	case "/proxy":
		proxy(w, request.URL.RawQuery)
	case "/index":
		index = make([]*entry, 3_000_000)
		for i := range index {
			index[i] = &entry{previous: index[i/2]}
		}
		runtime.GC()
	case "/cache":
		cache = make([]byte, 140<<20)
	case "/garbage":
		buffer := make([]byte, 1<<20)
		garbage.Store(&buffer)
	}
}

func main() {
	matching.Store(int64(300 * time.Microsecond))
	log.Fatal(http.ListenAndServe(os.Args[1], http.HandlerFunc(handle)))
}
