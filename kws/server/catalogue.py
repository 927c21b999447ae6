"""The keywords that the server offers, and the names that clients know them by."""

import asyncio
import logging
import re
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path

from wyoming.info import Attribution, Info, WakeModel, WakeProgram

from kws.errors import KwsError
from kws.keyword import Keyword
from kws.spotter import Spotter

POLL_S = 0.5
_VERSION_SUFFIX = re.compile(r"[ _-]v\d+(\.\d+)*$", re.IGNORECASE)

log = logging.getLogger(__name__)


class Catalogue:
    """`read` gives the keywords, and is called again when one of `files` changes.

    `make_spotter` takes keywords and `sample_rate=`.
    """

    def __init__(
        self,
        read: Callable[[], list[Keyword]],
        files: Sequence[Path],
        make_spotter: Callable[..., Spotter],
    ) -> None:
        self._read, self._files, self.make_spotter = read, files, make_spotter
        self._stamps = self._current_stamps()
        self._offer(self._checked_keywords())

    def find(self, name: str) -> Keyword | None:
        """The keyword of that name, whatever its case, punctuation or version suffix."""
        spellings = (name, _plain(name), _plain(_VERSION_SUFFIX.sub("", name)))
        return next((self._named[s] for s in spellings if s in self._named), None)

    async def follow_edits(self) -> None:
        """Runs until cancelled. A bad edit keeps the old keywords."""
        while True:
            await asyncio.sleep(POLL_S)
            if (stamps := self._current_stamps()) != self._stamps:
                self._stamps = stamps
                try:
                    self._offer(await asyncio.to_thread(self._checked_keywords))
                except (KwsError, OSError) as error:
                    log.warning("keeping the old keywords: %s", error)

    def _current_stamps(self) -> list[tuple[int, int] | None]:
        return [_stamp(path) for path in self._files]

    def _checked_keywords(self) -> list[Keyword]:
        keywords = self._read()
        self.make_spotter(keywords)
        return keywords

    def _offer(self, keywords: list[Keyword]) -> None:
        self.keywords = keywords
        self._named = {_plain(k.phrase): k for k in keywords} | {k.phrase: k for k in keywords}
        self.info = _info(keywords).event()
        log.info("keywords: %s", ", ".join(keyword.phrase for keyword in keywords))


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


def _plain(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", name.casefold()))


def _info(keywords: list[Keyword]) -> Info:
    maker, release = Attribution(name="kws", url=""), version("kws")
    models = [
        WakeModel(
            name=keyword.phrase,
            description=keyword.phrase,
            phrase=keyword.phrase,
            languages=["en"],
            attribution=maker,
            installed=True,
            version=release,
        )
        for keyword in keywords
    ]
    program = WakeProgram(
        name="kws",
        description="Wake words from typed phrases",
        models=models,
        attribution=maker,
        installed=True,
        version=release,
    )
    return Info(wake=[program])
