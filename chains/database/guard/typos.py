"""Tells a slip of the fingers from a statement that is not allowed."""

from rapidfuzz.distance import OSA

from chains.notices import Notice

# The first words of statements, in any engine.
STATEMENTS = frozenset(
    """abort alter analyse analyze attach backup begin binlog cache call change check checkpoint
    checksum clone close cluster comment commit copy create deallocate declare delete desc describe
    detach discard do drop end exec execute explain fetch flush get grant handler help import insert
    install kill listen load lock merge move notify optimize pragma prepare purge reassign refresh
    reindex release rename repair replace reset restart revoke rollback savepoint security set show
    shutdown signal start stop table truncate uninstall unlisten unlock update use vacuum xa
    """.split()  # noqa: SIM905
)
_KEYWORDS = (
    *("SELECT", "FROM", "WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", "JOIN", "UNION"),
    *("DISTINCT", "BETWEEN", "WITH", "SHOW", "DESCRIBE", "EXPLAIN"),
)


def suggestion(*words: str) -> str:
    """A sentence about the first word that is one slip away from a keyword, or nothing."""
    for word in words:
        for keyword in _KEYWORDS:
            if OSA.distance(word.upper(), keyword) == 1:
                return Notice(
                    "guard.typo", " Did you mean {keyword}, not {word}?", keyword=keyword, word=word
                )
    return ""
