"""Many texts, predicted a batch at a time."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator

from ._documents import Text
from ._errors import Error
from ._result import Result

# A batch of this size keeps its device busy. A larger one would only hold its first result back.
_BATCH_BYTES = 1 << 14
_BATCH_BYTES_ON_A_GPU = 1 << 18


class Stream(Iterator[Result]):
    """Gives each text a result or an exception. Unlike a generator it goes on after an exception,
    so no text that was read ahead is lost."""

    def __init__(
        self,
        texts: Iterable[str],
        batch_size: int,
        run: Callable[[list[Text]], list[Result]],
        on_gpu: bool = False,
        make: Callable[[str, str], Text] = Text,
    ) -> None:
        self._texts, self._batch_size, self._run = enumerate(texts), batch_size, run
        self._make = make
        self._batch_bytes = _BATCH_BYTES_ON_A_GPU if on_gpu else _BATCH_BYTES
        # In their order in the stream:
        self._results: deque[Result] = deque()
        self._waiting: list[Text] = []
        self._failures: list[Exception] = []  # the one that ended the reading, if any
        self._singly = False

    def __next__(self) -> Result:
        if not (self._results or self._waiting or self._failures):
            self._read()
        while self._waiting and not self._results:
            self._predict()
        if self._results:
            return self._results.popleft()
        raise self._failures.pop() if self._failures else StopIteration

    def _read(self) -> None:
        self._singly, length = False, 0
        try:
            for index, text in self._texts:
                self._waiting.append(self._make(text, f"texts[{index}]"))
                length += len(self._waiting[-1].encoded)
                if len(self._waiting) == self._batch_size or length >= self._batch_bytes:
                    return
        except Exception as error:
            self._failures.append(error)

    def _predict(self) -> None:
        batch = self._waiting[: 1 if self._singly else None]
        try:
            self._results.extend(self._run(batch))
        except Error:
            if len(batch) > 1:
                self._singly = True  # to find the text that is to blame
                return
            del self._waiting[0]
            raise
        del self._waiting[: len(batch)]
