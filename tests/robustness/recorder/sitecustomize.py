"""With this directory on PYTHONPATH, every Python process logs its network calls without blocking them."""

import json
import os
import sys

# The index or slice of the address in each audit event's arguments.
ADDRESS_INDEXES = {
    "socket.connect": 1,
    "socket.sendto": 1,
    "socket.sendmsg": 1,
    "socket.getaddrinfo": slice(2),
    "socket.gethostbyname": slice(1),
    "socket.gethostbyaddr": slice(1),
    "socket.getnameinfo": 0,
}


def log_event(event, address):
    with open(os.environ["RPD_TEST_NETWORK_LOG"], "a") as log:  # noqa: PTH123
        log.write(json.dumps([event, address], default=bytes.decode) + "\n")


def handle_audit_event(event, arguments):
    if event in ADDRESS_INDEXES and (address := arguments[ADDRESS_INDEXES[event]]):
        log_event(event, address)


log_event("started", " ".join(sys.orig_argv))
sys.addaudithook(handle_audit_event)
