"""Times deliveries over many LMTP connections."""

import selectors
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rig.connection import SOCKET_TIMEOUT, Address
from rig.lmtp import Lmtp, as_data


@dataclass
class Deliveries:
    latencies: list[float]
    seconds: float

    def rate(self) -> float:
        return len(self.latencies) / self.seconds

    def milliseconds(self, percentile: int) -> float:
        return 1000 * sorted(self.latencies)[len(self.latencies) * percentile // 100]


def deliver_all(routes: Sequence[tuple[Address, str]], messages: Sequence[bytes]) -> Deliveries:
    """Shares the messages out among a connection for each address and user, all on one thread."""
    waiting = iter([as_data(it) for it in messages])
    latencies = []

    def converse(client: Lmtp, user: str) -> Iterator[None]:
        for data in waiting:
            began = time.perf_counter()
            client.send_envelope([user])
            yield
            client.expect(b"250", b"250", b"354")
            client.socket.sendall(data)
            yield
            client.expect(b"250")
            latencies.append(time.perf_counter() - began)

    clients = [(Lmtp(address), user) for address, user in routes]
    began = time.perf_counter()
    with selectors.DefaultSelector() as selector:
        for client, user in clients:
            selector.register(client.socket, selectors.EVENT_READ, converse(client, user))
        ready = list(selector.get_map().values())
        while ready:
            for key in ready:
                if next(key.data, "ended"):
                    selector.unregister(key.fileobj)
            ready = [key for key, _ in selector.select(SOCKET_TIMEOUT)] if selector.get_map() else []
    seconds = time.perf_counter() - began
    for client, _ in clients:
        client.close()
    if len(latencies) != len(messages):
        raise TimeoutError("the server has stopped answering")
    return Deliveries(latencies, seconds)
