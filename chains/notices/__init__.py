"""Errors and warnings that carry a code and parameters, so that they can be said in Chinese."""

from chains.notices.catalogue import chinese_texts, in_chinese
from chains.notices.causes import NO_PERMISSION, NONE, cause_of
from chains.notices.notice import Notice, joined, notices_in, with_restored

__all__ = [
    "NONE",
    "NO_PERMISSION",
    "Notice",
    "cause_of",
    "chinese_texts",
    "in_chinese",
    "joined",
    "notices_in",
    "with_restored",
]
