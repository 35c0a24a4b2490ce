"""The sample command line, whose server ends idle threads as early as granian allows.

Each reply names the thread that made it.
"""

import threading
from functools import partialmethod

from flask import request_finished
from granian import Granian

from manage import skywave  # the one in this folder

Granian.__init__ = partialmethod(Granian.__init__, blocking_threads_idle_timeout=5)


@request_finished.connect
def name_the_thread(_, response):
    response.headers["Thread"] = str(threading.get_native_id())


if __name__ == "__main__":
    skywave()
