# SPDX-License-Identifier: GPL-2.0
"""In a guest: runs the commands that remote-shell sends. Guests have no uplink."""

import socketserver
import subprocess

PORT = 5140


class Command(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        command = self.rfile.read(int(self.rfile.readline()))
        done = subprocess.run([b"bash", b"-c", command], stdin=subprocess.DEVNULL,
                              capture_output=True)
        for name, output in (b"out", done.stdout), (b"err", done.stderr):
            self.wfile.write(b"".join(b"%s %s\n" % (name, line) for line in output.splitlines()))
        self.wfile.write(b"end %d\n" % done.returncode)


if __name__ == "__main__":
    with socketserver.ThreadingTCPServer(("", PORT), Command) as server:
        print("listening", flush=True)
        server.serve_forever()
