"""How much later do detections come when `kws serve` has many clients on one core?

Starts a server on loopback, and streams a clip to it in real time, in 10 ms chunks: first from
one client, then from many, beside a stalled and a malformed one. A delay runs from when the chunk
that set off a detection was due to be sent, to the detection's arrival. Exits 1 if any client
misses a detection, or gets one over 100 ms later than the lone client's median. Linux only.

Example:
  python benchmarks/server_load.py --clients 50
"""

import argparse
import asyncio
import io
import json
import os
import re
import statistics
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.event import Eventable, async_read_event, write_event
from wyoming.ping import Ping
from wyoming.wake import Detect

from kws.audio_file import read_mono

HOST, RATE, CHUNK_MS, ALLOWED_MS = "127.0.0.1", 16_000, 10, 100
CLIP = Path(__file__).parent.parent / "examples" / "hey-computer.wav"


def encoded(*messages: Eventable) -> bytes:
    buffer = io.BytesIO()
    for message in messages:
        write_event(message.event(), buffer)
    return buffer.getvalue()


def chunks_of(clip: Path, repeats: int) -> list[bytes]:
    """Encoded ahead of time, so that the clients cost little."""
    audio = np.tile(np.pad(read_mono(clip, RATE, longest_s=30), (0, RATE // 2)), repeats)
    pcm, size = (audio.clip(-1, 1) * 32767).astype("<i2"), RATE * CHUNK_MS // 1000
    return [
        encoded(AudioChunk(RATE, 2, 1, pcm[start : start + size].tobytes(), n * CHUNK_MS))
        for n, start in enumerate(range(0, len(pcm), size))
    ]


async def client(port: int, chunks: list[bytes], wait_s: float = 0) -> list[float]:
    """The delay of each detection, in ms."""
    await asyncio.sleep(wait_s)
    reader, writer = await asyncio.open_connection(HOST, port)
    began = time.monotonic()

    async def send() -> None:
        writer.write(encoded(Detect(), AudioStart(RATE, 2, 1)))
        for n, chunk in enumerate(chunks):
            await asyncio.sleep(began + n * CHUNK_MS / 1000 - time.monotonic())
            writer.write(chunk)
        writer.write(encoded(AudioStop(), Ping()))

    sending, delays = asyncio.create_task(send()), []
    while (event := await async_read_event(reader)) and event.type != "pong":
        if event.type == "detection":
            delays.append(1000 * (time.monotonic() - began) - event.data["timestamp"])
    await sending
    writer.close()
    return delays


async def nuisances(port: int, chunk: bytes) -> None:
    """One client that stops in mid-message, and one that keeps coming back with nonsense."""
    _, stalled = await asyncio.open_connection(HOST, port)
    stalled.write(chunk[:-100])
    while True:
        reader, malformed = await asyncio.open_connection(HOST, port)
        malformed.write(b"{this is not an event\n")
        with suppress(ConnectionError):
            await reader.read()
        malformed.close()
        await asyncio.sleep(0.1)


def cpu_s(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


async def measure(port: int, pid: int, chunks: list[bytes], clients: int) -> dict[str, float]:
    lone = await client(port, chunks)
    if not lone:
        raise SystemExit("the phrase was not heard in the clip")
    bother = asyncio.create_task(nuisances(port, chunks[0]))
    began, used = time.monotonic(), cpu_s(pid)
    crowd = await asyncio.gather(*(client(port, chunks, n / clients) for n in range(clients)))
    share = (cpu_s(pid) - used) / (time.monotonic() - began)
    bother.cancel()
    delays = [delay for heard in crowd for delay in heard]
    return {
        "clients": clients,
        "detections": len(delays),
        "clients_that_missed": sum(len(heard) < len(lone) for heard in crowd),
        "lone_median_ms": round(statistics.median(lone), 1),
        "median_ms": round(statistics.median(delays), 1),
        "worst_ms": round(max(delays), 1),
        "server_cpu_percent": round(100 * share, 1),
    }


async def run(args: argparse.Namespace) -> dict[str, float]:
    chunks = chunks_of(args.clip, args.repeats)
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, cores[-1:])
    server = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "kws", "serve", f"-k={args.phrase}", f"--uri=tcp://{HOST}:0"),
        stderr=asyncio.subprocess.PIPE,
    )
    os.sched_setaffinity(0, cores[:-1] or cores)
    assert server.stderr
    try:
        async with asyncio.timeout(60 + 3 * len(chunks) * CHUNK_MS / 1000):
            said = b""
            while not (address := re.search(rb"serving on \S+:(\d+)", said)):
                said += await server.stderr.readline()
                if server.stderr.at_eof():
                    raise SystemExit(said.decode())
            draining = asyncio.create_task(server.stderr.read())
            result = await measure(int(address[1]), server.pid, chunks, args.clients)
            draining.cancel()
            return result
    finally:
        if server.returncode is None:
            server.terminate()
            await server.wait()


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--clients", type=int, default=50, choices=range(1, 121), metavar="1..120")
    parser.add_argument("--repeats", type=int, default=3, choices=range(1, 21), metavar="1..20")
    parser.add_argument("--clip", type=Path, default=CLIP)
    parser.add_argument("--phrase", default="hey computer")
    result = asyncio.run(run(parser.parse_args()))
    print(json.dumps(result, indent=2))
    late = result["worst_ms"] - result["lone_median_ms"] > ALLOWED_MS
    return int(late or result["clients_that_missed"] > 0)


if __name__ == "__main__":
    raise SystemExit(main())
