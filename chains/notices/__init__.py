"""Errors and warnings that carry a code and parameters, so that they can be said in Chinese."""

from chains.notices.catalogue import chinese_texts, in_chinese
from chains.notices.notice import Notice, joined, notices_in, with_restored

__all__ = ["Notice", "chinese_texts", "in_chinese", "joined", "notices_in", "with_restored"]
