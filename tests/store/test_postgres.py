import socket
import subprocess
import sys
import traceback

import pytest

from rpd.errors import RpdError
from rpd.store.database import Database


@pytest.mark.parametrize(
    ("url", "code"),
    [
        ("postgres://rpd:{secret}@127.0.0.1:{port}/rpd", "storage_failed"),
        ("postgresql://rpd@127.0.0.1:{port}/rpd?password={secret}", "storage_failed"),
        ("postgresql://rpd:at@{secret}@127.0.0.1:{port}/rpd", "invalid_settings"),
        ("postgresql://rpd:{secret}/rpd", "invalid_settings"),
        ("mysql://rpd:{secret}@127.0.0.1:{port}/rpd", "invalid_settings"),
        ("password={secret}", "invalid_settings"),
    ],
)
def test_an_invalid_or_unreachable_url_is_reported_without_its_password(url, code):
    secret = "hunter2"
    with socket.socket() as bound_socket:
        bound_socket.bind(("127.0.0.1", 0))
        with pytest.raises(RpdError) as exc_info:
            Database(url.format(secret=secret, port=bound_socket.getsockname()[1]))
    assert exc_info.value.code == code
    assert secret not in "".join(traceback.format_exception(exc_info.value))


def test_a_missing_driver_names_the_extra_to_install():
    """A new process is needed, because a lazy import resolves only once."""
    code = "import sys; sys.modules['psycopg'] = None; from rpd.store.database import Database; Database('unused')"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert "Install `rpd[postgres]`" in result.stderr.rpartition("RpdError: ")[2]
