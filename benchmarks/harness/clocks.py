"""Read process CPU time and memory from the operating system. Linux only. Times are in milliseconds."""

import resource
import time
from pathlib import Path


def get_wall_ms():
    return time.perf_counter() * 1000


def get_process_cpu_ms(pid):
    # The id that clock_getcpuclockid(3) gives, which Python does not wrap. /proc counts in 10 ms ticks.
    return time.clock_gettime((~pid << 3) | 2) * 1000


def get_thread_cpu_ms(thread):
    return time.clock_gettime(time.pthread_getcpuclockid(thread.ident)) * 1000


def get_exited_children_cpu_ms():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (usage.ru_utime + usage.ru_stime) * 1000


def read_resident_megabytes(pid):
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmRSS:")[2].split()[0]) * 1024 / 1e6
