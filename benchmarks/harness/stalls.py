"""Ping a daemon from a separate process. The response latency is an upper bound on event loop stalls."""

import http.client
import select
import sys
import time

PING_INTERVAL_SECONDS = 0.005


def measure_max_latency(address):
    """Ping `address` until standard input closes, and return the maximum latency in milliseconds."""
    connection, max_latency = http.client.HTTPConnection(address), 0
    connection.connect()
    print("ready", flush=True)
    while not select.select([sys.stdin], [], [], PING_INTERVAL_SECONDS)[0]:
        started_at = time.perf_counter()
        connection.request("GET", "/healthz")
        connection.getresponse().read()
        max_latency = max(max_latency, time.perf_counter() - started_at)
    return max_latency * 1000


if __name__ == "__main__":
    print(measure_max_latency(sys.argv[1]))
