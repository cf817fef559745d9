"""How tables join: by their keys, by their team's word, or by names that values then confirm."""

from chains.knowledge.joins.graph import JoinGraph
from chains.knowledge.joins.guess import Guess, Join, declared_joins, inferred_join
from chains.knowledge.joins.layout import Layout

__all__ = ["Guess", "Join", "JoinGraph", "Layout", "declared_joins", "inferred_join"]
