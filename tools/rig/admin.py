"""An HTTP client for Restante's admin listener."""

import http.client
import json
import socket
from collections.abc import Iterable, Mapping
from contextlib import closing

from rig.checks import TIMEOUT
from rig.connection import Address, connect

Body = bytes | Iterable[bytes] | dict[str, object] | None


class AdminClient:
    def __init__(self, address: Address, token: str | None = None) -> None:
        self.address = address
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}

    def connect(self) -> socket.socket:
        return connect(self.address, TIMEOUT)

    def send(self, method: str, target: str, body: Body = None,
             headers: Mapping[str, str] | None = None) -> tuple[int, bytes, http.client.HTTPMessage]:
        """A dict goes as JSON. Returns the status, the body and the fields."""
        with closing(http.client.HTTPConnection("localhost")) as connection:
            connection.sock = self.connect()
            content = json.dumps(body) if isinstance(body, dict) else body
            connection.request(method, target, content, {**self.headers, **(headers or {})})
            response = connection.getresponse()
            return response.status, response.read(), response.headers
