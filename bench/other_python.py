"""Runs a peer that has no build for our Python in another interpreter, which stays open.

The data is sent only when it changes, so a repeated fit costs one short message more than there.
"""

import os
import pickle
import subprocess
import sys
from functools import cache
from typing import Any

PYTHON = os.environ.get("PEER_PYTHON")


def send(pipe: Any, message: Any) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


class Interpreter:
    def __init__(self, python: str) -> None:
        pipe, own = subprocess.PIPE, os.environ | {"PEER_PYTHON": ""}
        self.process = subprocess.Popen([python, __file__], stdin=pipe, stdout=pipe, env=own)
        self.names: list[str] = pickle.load(self.process.stdout)
        self.X = self.y = None

    def ask(self, *request: Any) -> Any:
        send(self.process.stdin, request)
        return pickle.load(self.process.stdout)

    def fit(self, name: str, data: Any, *arguments: Any) -> Any:
        if data.X is not self.X or data.y is not self.y:
            self.X, self.y = data.X, data.y
            self.ask("data", data)
        self.ask("fit", name, arguments)
        return lambda X: self.ask("predict", X)


interpreter = cache(Interpreter)


def serve() -> None:
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a peer prints must not pass for a reply
    from peers import PEERS

    for peer in PEERS.values():
        __import__(peer.module)
    send(replies, list(PEERS))
    data = predict = None
    while requests.peek():
        reply = None
        match pickle.load(requests):
            case "data", data:
                pass
            case "fit", name, arguments:
                predict = PEERS[name].fit(data, *arguments)
            case "predict", X:
                reply = predict(X)
        send(replies, reply)


if __name__ == "__main__":
    serve()
