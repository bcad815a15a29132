"""Sends signed deliveries over kept connections, for a small part of what a server spends on them."""

import hmac
import itertools
import selectors
import socket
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
    statuses: Counter


def requests_for(url, secret, deliveries):
    """Each delivery is an event's name and a body."""
    address = urlsplit(url)
    return (
        (
            f"POST {address.path} HTTP/1.1\r\nHost: {address.netloc}\r\nUser-Agent: GitHub-Hookshot/bench\r\n"
            f"Accept: */*\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n"
            f"X-GitHub-Event: {event}\r\nX-GitHub-Delivery: {uuid.uuid4()}\r\n"
            f"X-Hub-Signature-256: sha256={hmac.digest(secret.encode(), body, 'sha256').hex()}\r\n\r\n"
        ).encode()
        + body
        for event, body in deliveries
    )


class _Sender:
    def __init__(self, address, requests, answers):
        self.socket = socket.create_connection((address.hostname, address.port))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.parser, self._requests, self._answers = httptools.HttpResponseParser(self), requests, answers

    def send(self):
        request = next(self._requests, None)
        self.is_waiting = request is not None
        if request:
            self.socket.sendall(request)

    def on_message_complete(self):
        self._answers[self.parser.get_status_code()] += 1
        self.send()


def burst(url, requests, seconds):
    """Sends for so long, and then waits for the last answers."""
    began, answers = time.perf_counter(), Counter()
    requests = itertools.takewhile(lambda _: time.perf_counter() < began + seconds, requests)
    senders = [_Sender(urlsplit(url), requests, answers) for _ in range(CONNECTIONS)]
    with selectors.DefaultSelector() as selector:
        for sender in senders:
            selector.register(sender.socket, selectors.EVENT_READ, sender)
            sender.send()
        while any(sender.is_waiting for sender in senders):
            for key, _ in selector.select():
                received = key.fileobj.recv(65536)
                assert received, "The server closed a connection."
                key.data.parser.feed_data(received)
        took = time.perf_counter() - began
    for sender in senders:
        sender.socket.close()
    return Burst(answers.total() / took, answers)
