"""Serves on 30 ports and asks each. Prints the first address, and how many of its answers took under and over 0.1 s."""
import socket
import threading
import time


def serve(listener):
    peer, _ = listener.accept()
    while request := peer.recv(16):
        time.sleep(int(request) / 1000)
        peer.send(b"ok")


def ask(delays_ms):
    listener = socket.create_server(("127.0.0.1", 0))
    server = threading.Thread(target=serve, args=[listener])
    server.start()
    with socket.create_connection(listener.getsockname()) as client:
        for delay_ms in delays_ms:
            start = time.monotonic()
            client.send(b"%d" % delay_ms)
            client.recv(16)
            yield listener.getsockname()[1], time.monotonic() - start
    server.join()


answers = list(ask([1] * 20 + [200] * 3))
print(f"127.0.0.1:{answers[0][0]}", sum(took < 0.1 for _, took in answers), sum(took >= 0.1 for _, took in answers))
time.sleep(2)
for _ in range(29):
    list(ask([1, 1]))
