"""Times commands, from a process that is too small to add to their peak memory."""

import resource
import subprocess
import time

from job import JOB, report

seconds = []
for command in JOB.commands:
    started = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    seconds.append(time.perf_counter() - started)
report({"seconds": seconds, "peak_bytes": 1024 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss})
