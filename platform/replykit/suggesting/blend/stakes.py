"""How many samples a turn deserves. They take half of an answer's time, and add most where the reply will be long."""

from collections.abc import Sequence
from statistics import fmean

from replykit.privacy.chat import Chat
from replykit.retrieval.archive import Archive
from replykit.retrieval.retriever import Match
from replykit.text.spelling import spell

# By the length of the matches' replies, against the team's usual length.
_SHARES = ((1.5, 2.0), (1.1, 1.0), (0.8, 0.5), (0.0, 0.25))
_FEWEST_MATCHES = 20  # with fewer, the memory says too little
_MEASURED = 1000
_LONGEST_USUAL = 11.0  # words. Where replies are longer, even a usual one has much typing to save


class Stakes:
    def __init__(self, archive: Archive) -> None:
        every = len(archive) // _MEASURED + 1
        chats = map(archive.chat, archive.chat_of[::every].tolist())
        lengths = list(map(_words, chats, archive.positions[::every].tolist(), strict=True))
        self._usual = min(fmean(lengths or [1]), _LONGEST_USUAL)

    def share(self, matches: Sequence[Match]) -> float:
        """Of `blend.samples`."""
        if len(matches) < _FEWEST_MATCHES:
            return 1
        length = fmean([_words(match.chat, match.position) for match in matches]) / self._usual
        return next(share for least, share in _SHARES if length >= least)


def _words(chat: Chat, position: int) -> int:
    return len(spell(chat.turns[position].text))
