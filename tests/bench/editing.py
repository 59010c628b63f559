"""How soon `mdlc lsp` answers an edit of the X86 family, and whether edits leave anything behind."""

import json
import re
import subprocess
import time
from pathlib import Path
from statistics import median
from typing import Any, Iterator

from session import Row, Session, duration, speed_row

BURST = 50


class Editor:
    def __init__(self, mdlc: Path, file: Path) -> None:
        self.server = subprocess.Popen([mdlc, "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.uri, self.version = file.as_uri(), 0
        self.send(id=1, method="initialize", params={})
        document = {"uri": self.uri, "version": 0, "text": file.read_text()}
        self.send(method="textDocument/didOpen", params={"textDocument": document})
        self.edit(1)

    def send(self, **message: Any) -> None:
        assert self.server.stdin
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.server.stdin.flush()

    def receive(self) -> Any:
        assert self.server.stdout
        length = int(self.server.stdout.readline().split(b":")[1])
        self.server.stdout.readline()
        return json.loads(self.server.stdout.read(length))

    def edit(self, count: int) -> float:
        """Types `count` spaces, and gives the seconds until the last one's diagnostics."""
        time.sleep(0.2)
        start, corner = time.perf_counter(), {"line": 0, "character": 0}
        for _ in range(count):
            self.version += 1
            change = {"range": {"start": corner, "end": corner}, "text": " "}
            document = {"uri": self.uri, "version": self.version}
            self.send(method="textDocument/didChange", params={"textDocument": document, "contentChanges": [change]})
        while self.receive().get("params", {}).get("version") != self.version:
            pass
        return time.perf_counter() - start

    def peak_megabytes(self) -> float:
        return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.server.pid}/status").read_text())[0]) * 1024 / 1e6


def edits(session: Session) -> Iterator[Row]:
    file = session.imported("X86")
    editor = Editor(session.mdlc, file)

    def check() -> float:
        time.sleep(0.2)
        return session.cost(session.mdlc, "check", file, runs=1).seconds

    # In turns, so that both meet the same noise.
    single, whole = (median(times) for times in zip(*((editor.edit(1), check()) for _ in range(10))))
    early = editor.peak_megabytes()
    burst = median(editor.edit(BURST) for _ in range(5))
    for _ in range(25):
        editor.edit(1)
    late = editor.peak_megabytes()
    editor.server.communicate()
    yield speed_row("An edit's diagnostics, against `mdlc check`", "X86", single, whole)
    yield Row(f"A burst of {BURST} edits, against one", "X86", duration(burst), duration(single),
              f"{burst / single:.1f}x the time")
    yield Row("Peak memory after 40 compilations, against 10", "X86", f"{late:.0f} MB", f"{early:.0f} MB",
              f"{late / early:.1f}x the memory")
