import subprocess
import sys

IMPORT_CHECK_SCRIPT = """
import sys
from rpd.daemon.process_tuning import configure_process
configure_process()
import rpd.web.app, rpd.providers.chat
print(*{"rich", "pygments", "greenlet"} & sys.modules.keys())
import rich.console
"""


def test_the_daemon_loads_no_terminal_library_and_a_plug_in_still_can():
    result = subprocess.run([sys.executable, "-c", IMPORT_CHECK_SCRIPT], capture_output=True, text=True, check=True)
    assert result.stdout.split() == []
