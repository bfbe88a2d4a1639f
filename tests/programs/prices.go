// A server whose requests wait for a mutex while a goroutine holds it. Its client is a child.
package main

import (
	"io"
	"net"
	"os"
	"os/exec"
	"sync"
	"time"
)

var (
	prices sync.Mutex
	total  int
)

//go:noinline
func rebuild_index() {
	for end := time.Now().Add(300 * time.Millisecond); time.Now().Before(end); {
		for i := 0; i < 20000; i++ {
			total += i
		}
	}
}

func look_up_price() {
	prices.Lock() // waits
	prices.Unlock()
}

func serve(client net.Conn) {
	for text := make([]byte, 1); ; client.Write(text) {
		if _, err := client.Read(text); err != nil {
			return
		}
		look_up_price()
	}
}

func ask(address string) {
	server, _ := net.Dial("tcp", address)
	for text := make([]byte, 1); ; time.Sleep(5 * time.Millisecond) {
		server.Write(text)
		if _, err := io.ReadFull(server, text); err != nil {
			os.Exit(0)
		}
	}
}

func main() {
	if len(os.Args) > 1 {
		ask(os.Args[1])
	}
	listener, _ := net.Listen("tcp", "127.0.0.1:0")
	for i := 0; i < 3; i++ {
		exec.Command(os.Args[0], listener.Addr().String()).Start()
		client, _ := listener.Accept()
		go serve(client)
	}
	time.Sleep(300 * time.Millisecond)
	prices.Lock()
	rebuild_index()
	prices.Unlock()
	time.Sleep(100 * time.Millisecond)
}
