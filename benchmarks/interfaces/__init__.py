"""The client interfaces through which rpd is benchmarked."""

from benchmarks.interfaces.browser import Browser
from benchmarks.interfaces.cli import Cli
from benchmarks.interfaces.http import Http
from benchmarks.interfaces.openai import OpenAi
from benchmarks.interfaces.python import Python

# The Python API is last, because it stops the daemon to open the same home directory.
INTERFACES = (Http, OpenAi, Cli, Browser, Python)


def list_interfaces(bench, feature):
    return [
        interface
        for interface in INTERFACES
        if getattr(interface, feature) and (bench.browser or interface is not Browser)
    ]
