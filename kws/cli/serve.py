"""Run a Wyoming wake word server, for Home Assistant and its satellites.

Edits to a --keywords file take effect while it runs.

Example:
  kws serve -k "hey computer" --uri tcp://0.0.0.0:10400
"""

import argparse
import asyncio
import signal
from contextlib import suppress
from functools import partial

from kws.cli import options
from kws.server.catalogue import Catalogue
from kws.server.connections import MOST_CONNECTIONS
from kws.server.endpoint import DEFAULT_URI, serve


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_spotter(parser)
    parser.add_argument(
        "--uri",
        default=DEFAULT_URI,
        help="tcp://HOST:PORT, unix://PATH or stdio:// (default: %(default)s)",
    )
    parser.add_argument(
        "--zeroconf",
        nargs="?",
        const="",
        metavar="NAME",
        help="announce the server on the local network, so that Home Assistant finds it",
    )
    parser.add_argument(
        "--max-connections",
        type=options.count,
        default=MOST_CONNECTIONS,
        metavar="N",
        help="clients at once (default: %(default)s)",
    )


def run(args: argparse.Namespace) -> int:
    read = partial(options.keywords, args)
    catalogue = Catalogue(read, args.keyword_files, options.spotter_factory(args))
    with suppress(KeyboardInterrupt, asyncio.CancelledError):
        asyncio.run(_serve(catalogue, args))
    return 0


async def _serve(catalogue: Catalogue, args: argparse.Namespace) -> None:
    # wyoming swallows a KeyboardInterrupt, so SIGTERM cancels, as asyncio makes Ctrl-C do.
    serving = asyncio.create_task(serve(catalogue, args.uri, args.max_connections, args.zeroconf))
    loop = asyncio.get_running_loop()
    signal.signal(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(serving.cancel))
    await serving
