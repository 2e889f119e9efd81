"""Runs the relay unchanged, and reports what it hides from a client: its own crash, and the service's reply.

    python -IS relay_witness.py REPORT_FILE PATIENCE_SECONDS RELAY_FILE ARGUMENT...

If the relay gave up on the service, the witness waits that long for the late reply, so that an error is also seen on a
busy machine.
"""

# ruff: noqa: PTH123, SIM105 - importing pathlib or contextlib would slow every hook

import _signal
import _socket
import marshal
import posix
import sys

report_file, patience, *sys.argv = sys.argv[1:]
report = {"crash": "", "connected": False, "reply": b"", "is_late": False, "left_note": False}
connections = []
real_exit = posix._exit


class WatchedSocket(_socket.socket):
    def connect(self, address):
        super().connect(address)
        connections.append(self)
        report.update(connected=True, reply=b"")

    def recv(self, size):
        chunk = super().recv(size)
        report["reply"] += chunk
        return chunk


def watch_notes(event, arguments):
    if event == "os.rename" and "/notes/" in str(arguments[1]):
        report["left_note"] = True


def report_and_exit(status):
    _signal.setitimer(_signal.ITIMER_REAL, 0)
    is_alarm = sys._getframe(1).f_code.co_name != "<module>"
    if sys.exception() and not is_alarm:
        report["crash"] = repr(sys.exception())
    elif connections and not report["reply"]:
        report["is_late"] = True
        connections[-1].settimeout(float(patience))
        try:
            connections[-1].recv(65536)
        except OSError:
            pass
    with open(report_file, "wb") as output:
        marshal.dump(report, output)
    real_exit(status)


_socket.socket, posix._exit = WatchedSocket, report_and_exit
sys.addaudithook(watch_notes)
with open(sys.argv[0], "rb") as source:
    code = compile(source.read(), sys.argv[0], "exec")
exec(code, {"__name__": "__main__", "__file__": sys.argv[0]})
