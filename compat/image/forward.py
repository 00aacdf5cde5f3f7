"""Publishes a port on loopback. Usage: forward.py PORT TARGET_HOST TARGET_PORT"""

import socket
import sys
import threading
from contextlib import suppress


def copy(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


if __name__ == "__main__":
    listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
    print("listening", flush=True)
    while True:
        client, _ = listener.accept()
        target = socket.create_connection((sys.argv[2], int(sys.argv[3])))
        for ends in ((client, target), (target, client)):
            threading.Thread(target=copy, args=ends).start()
