"""`latentgen serve` on loopback: its rate against the offline batch rate, then a long run.

python eval/serving.py MODEL POSTS
"""

import argparse
import asyncio
import json
import re
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import cycle, islice

import numpy as np
import psutil
import torch

from latentgen import Responder
from latentgen.corpus.reading import read_posts

_WARM_UP = 256  # posts
_PATIENCE = 60  # seconds, after which a request counts as lost
_MEMORY_READINGS = 5


@dataclass
class Load:
    """What the clients saw. A request is lost unless it gets a 200 with its own post and a reply."""

    seconds: float = 0.0
    cpu_seconds: float = 0.0  # the server's
    latencies: list[float] = field(default_factory=list)
    replies: dict[int, list[str]] = field(default_factory=dict)


@contextmanager
def serving(model: str) -> Iterator[tuple[int, psutil.Process]]:
    command = [sys.executable, "-m", "latentgen", "serve", model, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            for line in server.stderr:
                if address := re.search(r"http://127\.0\.0\.1:(\d+)", line):
                    threading.Thread(target=sys.stderr.writelines, args=[server.stderr], daemon=True).start()
                    yield int(address[1]), psutil.Process(server.pid)
                    return
                sys.stderr.write(line)
            sys.exit("The server did not start.")
        finally:
            server.terminate()
            server.wait()


async def send(port: int, server: psutil.Process, posts: Sequence[str], options: dict, clients: int) -> Load:
    """Each client sends its next post when it has an answer. Plain sockets, to leave the cores to the server."""
    load, unsent = Load(), enumerate(posts)
    head = b"POST /v1/candidates HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for place, post in unsent:
            body, start = json.dumps({"post": post, **options}).encode(), time.perf_counter()
            try:
                async with asyncio.timeout(_PATIENCE):
                    writer.write(head + b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
                    headers = await reader.readuntil(b"\r\n\r\n")
                    answer = json.loads(await reader.readexactly(int(re.search(rb"content-length: (\d+)", headers)[1])))
            except (OSError, EOFError):
                writer.close()
                reader, writer = await asyncio.open_connection("127.0.0.1", port)
                continue
            if headers.startswith(b"HTTP/1.1 200") and answer["post"] == post and answer["candidates"]:
                load.latencies.append(time.perf_counter() - start)
                load.replies[place] = [candidate["text"] for candidate in answer["candidates"]]
        writer.close()

    start, used = time.perf_counter(), sum(server.cpu_times()[:2])
    await asyncio.gather(*(client() for _ in range(clients)))
    load.seconds, load.cpu_seconds = time.perf_counter() - start, sum(server.cpu_times()[:2]) - used
    return load


def offline(responder: Responder, posts: Sequence[str], n: int) -> Load:
    start, used = time.perf_counter(), time.process_time()
    replies = [[candidate.text for candidate in candidates] for candidates in responder.generate_many(posts, n)]
    return Load(time.perf_counter() - start, time.process_time() - used, [], dict(enumerate(replies)))


def rate(loads: Sequence[Load]) -> float:
    return sum(len(load.replies) for load in loads) / sum(load.seconds for load in loads)


def row(name: str, loads: Sequence[Load], sent: int, against: Sequence[Load] = ()) -> str:
    latencies = [1000 * latency for load in loads for latency in load.latencies]
    percentiles = [f"{each:.0f}" for each in np.percentile(latencies, [50, 99])] if latencies else ["–", "–"]
    share = f"{rate(loads) / rate(against):.0%}" if against else "–"
    cpu, lost = 1000 * sum(load.cpu_seconds for load in loads) / sent, sent - sum(len(load.replies) for load in loads)
    cells = [name, f"{sent:,}", f"{rate(loads):,.0f}", share, *percentiles, f"{cpu:.1f}", str(lost)]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("posts", help="one post a line, or a corpus; used again from the start if it runs out")
    parser.add_argument("-n", type=int, default=5, help="replies to each post, in the comparison")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--requests", type=int, default=768, help="in each round of the comparison")
    parser.add_argument("--rounds", type=int, default=3, help="offline and served take turns, so that drift cancels")
    parser.add_argument("--soak", type=int, default=20_000, help="requests in the long run")
    arguments = parser.parse_args()
    n, clients, every_post = arguments.n, arguments.clients, cycle(bag.post for bag in read_posts(arguments.posts))
    responder = Responder.from_pretrained(arguments.model)

    with serving(arguments.model) as (port, server):

        def served(posts: Sequence[str], clients: int = clients, **options) -> Load:
            return asyncio.run(send(port, server, posts, options, clients))

        posts = list(islice(every_post, min(_WARM_UP, arguments.requests)))
        offline(responder, posts, n)
        served(posts, n=n)
        alone, batched, concurrent = served(list(islice(every_post, len(posts))), 1, n=n), [], []
        for _ in range(arguments.rounds):
            some = list(islice(every_post, arguments.requests))
            batched.append(offline(responder, some, n))
            concurrent.append(served(some, n=n))
        print("The comparison is done; now the long run.", file=sys.stderr)
        part, soak, memory = arguments.soak // _MEMORY_READINGS, [], [server.memory_info().rss]
        for _ in range(_MEMORY_READINGS):
            soak.append(served(list(islice(every_post, part)), n=n))
            memory.append(server.memory_info().rss)

    sent = arguments.rounds * arguments.requests
    pairs = zip(batched, concurrent, strict=True)
    same = sum(ours.replies.get(place) == texts for theirs, ours in pairs for place, texts in theirs.replies.items())
    print("| | Posts | Posts/s | Of offline | p50, ms | p99, ms | CPU ms a post | Lost |\n|---|" + "--:|" * 7)
    print(row(f"Offline, n={n}", batched, sent))
    print(row(f"{clients} clients, n={n}", concurrent, sent, batched))
    print(row(f"1 client, n={n}", [alone], len(posts), batched))
    print(row("The long run", soak, part * _MEMORY_READINGS))
    print(f"\n{same:,} of the {sent:,} posts got the same replies served as offline.")
    print(f"Resident memory before the long run and after each {part:,} requests: ", end="")
    print(", ".join(f"{size / 1e6:.0f}" for size in memory), "MB.")
    print(f"Device: {responder.model.device}; threads: {torch.get_num_threads()}.")


if __name__ == "__main__":
    main()
