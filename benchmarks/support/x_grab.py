"""Prints the seconds that one XGetImage of the whole screen takes. It runs in a sandbox with a desktop."""

import socket
import struct
import time

GET_IMAGE, Z_PIXMAP = 73, 2

line = socket.socket(socket.AF_UNIX)
line.connect("/tmp/.X11-unix/X1")
replies = line.makefile("rb")
line.sendall(struct.pack("<cxHHHHxx", b"l", 11, 0, 0, 0))
accepted, size = struct.unpack("<B5xH", replies.read(8))
about = replies.read(4 * size)
assert accepted == 1, about
vendor, formats = struct.unpack_from("<H3xB", about, 16)
root, width, height = struct.unpack_from("<I16xHH", about, 32 + (vendor + 3) // 4 * 4 + 8 * formats)

began = time.perf_counter()
line.sendall(struct.pack("<BBHIhhHHI", GET_IMAGE, Z_PIXMAP, 5, root, 0, 0, width, height, 0xFFFFFFFF))
pixels = replies.read(4 * struct.unpack("<4xI24x", replies.read(32))[0])
assert len(pixels) == width * height * 4
print(time.perf_counter() - began)
