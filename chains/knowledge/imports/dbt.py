"""dbt's metrics as ours. They keep their names, and their NULLs."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from sqlglot import exp

from chains.knowledge.file.definitions import WINDOW
from chains.knowledge.imports.dbt_dimensions import (
    Dimensions,
    Fields,
    LeftOutError,
    column_of,
    described,
    inexpressible,
)
from chains.knowledge.imports.dbt_manifest import Filter, Input, Manifest, Measure, Metric, Model
from chains.knowledge.known_schema import KnownSchema
from chains.knowledge.retrieval.parsed_query import parse
from chains.notices import Notice

_AGGREGATES = {
    "sum": "SUM({})",
    "min": "MIN({})",
    "max": "MAX({})",
    "average": "AVG({})",
    "count_distinct": "COUNT(DISTINCT {})",
    "count": "COUNT({})",
    "sum_boolean": "SUM(CASE WHEN {} THEN 1 ELSE 0 END)",
}
_JINJA = re.compile(r"\{\{.*?}}|\{%.*?%}", re.DOTALL)
_REFERENCE = re.compile(r"""\{\{\s*(?:Dimension|Entity)\(\s*['"](\w+)['"]\s*\)\s*}}""")
_COARSE = ("week", "month", "quarter", "year")
_MAX_DEPTH = 30


class Imported(NamedTuple):
    metrics: dict[str, Fields]
    dimensions: dict[str, Fields]
    joins: list[Fields]
    # The reason for each, by name.
    left_out: dict[str, str]


def import_dbt(manifest: Manifest, schema: KnownSchema) -> Imported:
    importer = _Importer(manifest, schema)
    for metric in manifest.metrics:
        with suppress(LeftOutError):
            importer.add(metric.name)
    found = importer.dimensions
    return Imported(
        importer.entries, found.entries, found.joins, importer.left_out | found.left_out
    )


class _Importer:
    def __init__(self, manifest: Manifest, schema: KnownSchema) -> None:
        self._schema = schema
        self._models = {each.name: each for each in manifest.semantic_models}
        self._metrics = {each.name: each for each in manifest.metrics}
        self._measures = {
            measure.name: measure.model_copy(update={"semantic_model": model.name})
            for model in manifest.semantic_models
            for measure in model.measures
        }
        self.dimensions = Dimensions(
            manifest.semantic_models, self._table, schema.dialect.dates.day
        )
        self.entries: dict[str, Fields] = {}
        self.left_out: dict[str, str] = {}
        self._depth = 0

    def add(self, name: str) -> None:
        if name in self.entries:
            return
        if name in self._metrics and name not in self.left_out and self._depth < _MAX_DEPTH:
            metric, helpers = self._metrics[name], dict[str, Fields]()
            self._depth += 1
            try:
                entry = self._entry(metric, helpers)
                if metric.time_granularity in _COARSE:
                    entry["grain"] = metric.time_granularity
            except LeftOutError as error:
                self.left_out[name] = error.args[0]
            else:
                words = described(name, metric.label, metric.description)
                self.entries |= {**helpers, name: entry | words}
                return
            finally:
                self._depth -= 1
        raise _needs(name)

    def _entry(self, metric: Metric, helpers: dict[str, Fields]) -> Fields:
        given = metric.type_params
        if metric.type == "simple":
            return self._aggregate(metric)
        if metric.type == "cumulative":
            return self._cumulative(metric, helpers)
        if metric.type == "ratio" and given.numerator and given.denominator:
            sides = {"numerator": given.numerator, "denominator": given.denominator}
            names = (self._input(metric, role, each, helpers) for role, each in sides.items())
            formula = " / ".join(map(self._schema.dialect.quote, names))
        elif metric.type == "derived":
            formula = self._derived(metric, helpers)
        else:
            raise inexpressible(f"type: {metric.type}")
        return {"formula": formula, **self._filter(metric.filter)}

    def _aggregate(self, metric: Metric) -> Fields:
        given = metric.type_params
        used = given.measure or Input(name="")
        if given.join_to_timespine or used.join_to_timespine:
            raise inexpressible("join_to_timespine")
        measure = self._measures.get(used.name) or given.metric_aggregation_params
        if not (measure and (model := self._models.get(measure.semantic_model))):
            raise _needs(used.name)
        if measure.agg not in _AGGREGATES:
            raise inexpressible(f"agg: {measure.agg}")
        value = measure.expr or measure.name or given.expr or metric.name
        fill = given.fill_nulls_with if used.fill_nulls_with is None else used.fill_nulls_with
        return {
            "table": self._table(model),
            "sql": _AGGREGATES[measure.agg].format(value),
            **self._filter(used.filter, metric.filter),
            **dict(self._times(measure, model)),
            "empty": "null" if fill is None else fill,
        }

    def _times(self, measure: Measure, model: Model) -> Iterator[tuple[str, object]]:
        name = measure.agg_time_dimension or model.defaults.get("agg_time_dimension")
        if time := next((each for each in model.dimensions if each.name == name), None):
            yield "time", column_of(time)
            if (grain := str(time.type_params.get("time_granularity")).lower()) in _COARSE:
                yield "grain", grain
        if balance := measure.non_additive_dimension:
            entities = {each.name: each for each in model.entities}
            if not time or balance.name != name or set(balance.window_groupings) - set(entities):
                raise inexpressible(f"non_additive_dimension: {balance.name}")
            yield "balance", "first" if balance.window_choice == "min" else "last"
            if balance.window_groupings:
                yield "per", [column_of(entities[each]) for each in balance.window_groupings]

    def _cumulative(self, metric: Metric, helpers: dict[str, Fields]) -> Fields:
        """Ours is the value at a period's end."""
        given = metric.type_params.cumulative_type_params
        window = f"{given.grain_to_date} to date" if given.grain_to_date else "all"
        window = f"{given.window.count} {given.window.granularity}s" if given.window else window
        if given.period_agg != "last":
            raise inexpressible(f"period_agg: {given.period_agg}")
        if not WINDOW.fullmatch(window):
            raise inexpressible(f"window: {window}")
        if metric.type_params.measure or not given.metric:
            return {**self._aggregate(metric), "window": window}
        formula = self._schema.dialect.quote(self._input(metric, "input", given.metric, helpers))
        return {"formula": formula, "window": window, **self._filter(metric.filter)}

    def _derived(self, metric: Metric, helpers: dict[str, Fields]) -> str:
        dialect, given = self._schema.dialect, metric.type_params
        inputs = {(each.alias or each.name).lower(): each for each in given.metrics}
        names = {alias: self._input(metric, alias, each, helpers) for alias, each in inputs.items()}
        tree = parse(f"({given.expr}\n)", dialect.sqlglot)
        if tree is None or {c.name.lower() for c in tree.find_all(exp.Column)} - set(names):
            raise inexpressible(f"expr: {given.expr}")
        for column in list(tree.find_all(exp.Column)):
            column.replace(exp.var(dialect.quote(names[column.name.lower()])))
        return tree.unnest().sql(dialect.sqlglot)

    def _input(self, metric: Metric, role: str, used: Input, helpers: dict[str, Fields]) -> str:
        """One with a filter of its own becomes a metric, named for its user."""
        if used.offset_window or used.offset_to_grain:
            raise inexpressible("offset_window" if used.offset_window else "offset_to_grain")
        self.add(used.name)
        if not (narrowed := self._filter(used.filter)):
            return used.name
        name = f"{metric.name}__{role}"
        helpers[name] = {"formula": self._schema.dialect.quote(used.name), **narrowed}
        return name

    def _filter(self, *filters: Filter) -> Fields:
        def named(found: re.Match[str]) -> str:
            if not (reference := _REFERENCE.fullmatch(found[0])):
                raise inexpressible(found[0])
            if reference[1] not in self.dimensions.entries:
                raise _needs(reference[1])
            return self._schema.dialect.quote(reference[1])

        templates = (each.where_sql_template for one in filters for each in one.where_filters)
        parts = list(dict.fromkeys(_JINJA.sub(named, each).strip() for each in templates))
        text = " AND ".join(f"({each}\n)" if "--" in each else f"({each})" for each in parts)
        return {"filter": text if parts[1:] else parts[0]} if parts else {}

    def _table(self, model: Model) -> str:
        """A table in the database's default schema is named without it."""
        alias, schema = model.node_relation.alias, model.node_relation.schema_name
        table = self._schema.table(f"{schema}.{alias}") or self._schema.table(alias)
        if table and table.schema.lower() in ("", schema.lower()):
            return table.qualified_name
        return alias if schema in ("", "main", "public") else f"{schema}.{alias}"


def _needs(name: str) -> LeftOutError:
    return LeftOutError(
        Notice("metrics.needs_left_out", "it needs {name}, which is left out", name=name)
    )
