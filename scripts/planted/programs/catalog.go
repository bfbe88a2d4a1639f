// catalog LISTEN: looks prices up under a mutex, over HTTP/1.1 and HTTP/2.
package main

import (
	"database/sql"
	"database/sql/driver"
	"io"
	"log"
	"net/http"
	"os"
	"sync"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/h2c"
)

var (
	prices sync.Mutex
	stock  sync.Mutex
	index  int
	news   = make(chan bool)
	orders *sql.DB
)

// A database that is never asked anything.
type idle struct{ driver.Conn }

func (idle) Open(string) (driver.Conn, error) { return idle{}, nil }

//go:noinline
func rebuildIndex(length time.Duration) {
	for end := time.Now().Add(length); time.Now().Before(end); {
		for i := 0; i < 20000; i++ {
			index = index*31 + i
		}
	}
}

//go:noinline
func fetchRates(url string) {
	if answer, err := http.Get(url); err == nil {
		io.Copy(io.Discard, answer.Body)
	}
}

//go:noinline
func lookUpPrice() {
	prices.Lock()
	prices.Unlock()
}

//go:noinline
func backOff(length time.Duration) { time.Sleep(length) }

func awaitNews(length time.Duration) {
	select {
	case <-news:
	case <-time.After(length):
	}
}

//go:noinline
func placeOrder(request *http.Request, length time.Duration) {
	if connection, err := orders.Conn(request.Context()); err == nil {
		time.Sleep(length)
		connection.Close()
	}
}

// It is called with the prices locked.
//
//go:noinline
func restock() {
	stock.Lock()
	stock.Lock()
}

func inBackground(work func()) {
	go func() {
		prices.Lock()
		defer prices.Unlock()
		work()
	}()
}

func handle(w http.ResponseWriter, request *http.Request) {
	query := request.URL.RawQuery
	length, _ := time.ParseDuration(query + "s")
	switch request.URL.Path {
	case "/price":
		lookUpPrice()
	case "/rebuild":
		inBackground(func() { rebuildIndex(length) })
	case "/refresh":
		inBackground(func() { fetchRates(query) })
	case "/restock":
		inBackground(restock)
	case "/retry":
		backOff(length)
	case "/news":
		awaitNews(length)
	case "/order":
		placeOrder(request, length)
	}
	io.WriteString(w, "ok")
}

func main() {
	sql.Register("idle", idle{})
	orders, _ = sql.Open("idle", "")
	orders.SetMaxOpenConns(2)
	log.Fatal(http.ListenAndServe(os.Args[1], h2c.NewHandler(http.HandlerFunc(handle), &http2.Server{})))
}
