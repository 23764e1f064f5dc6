from tests.support.chat_client import client

__all__ = ["client"]
