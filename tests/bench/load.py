"""Sends signed deliveries over kept connections, for a small part of what a server spends on them."""

import hmac
import selectors
import socket
import statistics
import time
import uuid
from collections import Counter
from dataclasses import dataclass
from urllib.parse import urlsplit

import httptools

CONNECTIONS = 32


@dataclass(frozen=True)
class Burst:
    rate: float
    p99_ms: float
    statuses: Counter


def requests_for(url, secret, deliveries):
    """Each delivery is an event's name and a body."""
    address = urlsplit(url)
    return [
        (
            f"POST {address.path} HTTP/1.1\r\nHost: {address.netloc}\r\nUser-Agent: GitHub-Hookshot/bench\r\n"
            f"Accept: */*\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n"
            f"X-GitHub-Event: {event}\r\nX-GitHub-Delivery: {uuid.uuid4()}\r\n"
            f"X-Hub-Signature-256: sha256={hmac.digest(secret.encode(), body, 'sha256').hex()}\r\n\r\n"
        ).encode()
        + body
        for event, body in deliveries
    ]


class _Sender:
    def __init__(self, address, requests, answers):
        self.socket = socket.create_connection((address.hostname, address.port))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.parser, self._requests, self._answers = httptools.HttpResponseParser(self), requests, answers

    def send(self):
        if request := next(self._requests, None):
            self._sent_at = time.perf_counter()
            self.socket.sendall(request)

    def on_message_complete(self):
        self._answers.append((self.parser.get_status_code(), time.perf_counter() - self._sent_at))
        self.send()


def burst(url, secret, deliveries):
    requests, answers = iter(requests_for(url, secret, deliveries)), []
    senders = [_Sender(urlsplit(url), requests, answers) for _ in range(CONNECTIONS)]
    with selectors.DefaultSelector() as selector:
        began = time.perf_counter()
        for sender in senders:
            selector.register(sender.socket, selectors.EVENT_READ, sender)
            sender.send()
        while len(answers) < len(deliveries):
            for key, _ in selector.select():
                received = key.fileobj.recv(65536)
                assert received, "The server closed a connection."
                key.data.parser.feed_data(received)
        took = time.perf_counter() - began
    for sender in senders:
        sender.socket.close()
    statuses, waits = zip(*answers, strict=True)
    return Burst(len(answers) / took, 1000 * statistics.quantiles(waits, n=100)[-1], Counter(statuses))
