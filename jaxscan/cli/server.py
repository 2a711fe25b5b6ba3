"""`jaxscan server`."""

import gc
import os
import signal

from jaxscan.cli.streams import tell
from jaxscan.engine import cache
from jaxscan.server.protocol import serve
from jaxscan.source.writing import ENDING_SIGNALS

_USUAL_COLLECTION = 700


def run_server() -> int:
    if os.isatty(0):
        tell("This is a language server, for an editor to start. Ctrl-C stops it.", "note")
    gc.set_threshold(_USUAL_COLLECTION)  # unlike the other commands, this one lasts
    # It writes no project file, and unwinding would wait for the thread that reads requests.
    for number in ENDING_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    # The working folder may be deleted while the server lasts.
    os.environ["JAXSCAN_CACHE_DIR"] = str(cache.folder().absolute())
    os.chdir(os.path.abspath(os.sep))
    # The protocol gets private copies, so that no stray print or child process can garble it.
    with open(os.dup(0), "rb") as requests, open(os.dup(1), "wb") as replies:
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        return 0 if serve(requests, replies) else 1
