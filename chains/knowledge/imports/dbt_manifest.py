"""The parts of dbt's semantic_manifest.json that an import reads."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, ConfigDict, Field, ValidationError

from chains.errors import InputError
from chains.notices import Notice, cause_of
from chains.runtime.schemas import Request, describe_faults

_MAX_BYTES = 64 << 20
Word = Annotated[str, AfterValidator(str.lower)]


class _Read(Request):
    model_config = ConfigDict(extra="ignore", coerce_numbers_to_str=True)


class Template(_Read):
    where_sql_template: str


class Filter(_Read):
    where_filters: list[Template] = Field(default=[])


class Element(_Read):
    """An entity or a dimension."""

    name: str
    type: Word
    expr: str = ""
    description: str = ""
    label: str = ""
    is_partition: bool = False
    type_params: dict[str, Any] = Field(default={})

    @property
    def sql(self) -> str:
        return self.expr or self.name


class NonAdditive(_Read):
    name: str
    window_choice: Word = "min"
    window_groupings: list[str] = Field(default=[])


class Measure(_Read):
    agg: Word
    name: str = ""
    expr: str = ""
    semantic_model: str = ""
    agg_time_dimension: str = ""
    non_additive_dimension: NonAdditive | None = None


class Relation(_Read):
    alias: str
    schema_name: str = ""


class Model(_Read):
    name: str
    node_relation: Relation
    primary_entity: str = ""
    defaults: dict[str, str | None] = Field(default={})
    entities: list[Element] = Field(default=[])
    dimensions: list[Element] = Field(default=[])
    measures: list[Measure] = Field(default=[])


class Window(_Read):
    count: int
    granularity: Word


class Input(_Read):
    """A metric or a measure, as another metric uses it."""

    name: str
    alias: str = ""
    filter: Filter = Filter()
    offset_window: Window | None = None
    offset_to_grain: str = ""
    join_to_timespine: bool = False
    fill_nulls_with: int | None = None


class Cumulative(_Read):
    window: Window | None = None
    grain_to_date: Word = ""
    period_agg: Word = "first"
    metric: Input | None = None


class Parameters(_Read):
    measure: Input | None = None
    metric_aggregation_params: Measure | None = None
    expr: str = ""
    numerator: Input | None = None
    denominator: Input | None = None
    metrics: list[Input] = Field(default=[])
    cumulative_type_params: Cumulative = Cumulative()
    join_to_timespine: bool = False
    fill_nulls_with: int | None = None


class Metric(_Read):
    name: str
    type: Word
    type_params: Parameters
    filter: Filter = Filter()
    time_granularity: Word = ""
    description: str = ""
    label: str = ""


class Manifest(_Read):
    semantic_models: list[Model]
    metrics: list[Metric]


def read_manifest(file: Path) -> Manifest:
    try:
        with file.open("rb") as opened:
            content = opened.read(_MAX_BYTES + 1)
        if len(content) <= _MAX_BYTES:
            return Manifest.model_validate_json(content.decode("utf-8-sig"))
        problem: str = Notice(
            "metrics.manifest_too_large", "larger than {most} MiB", most=_MAX_BYTES >> 20
        )
    except OSError as error:
        problem = cause_of(error)
    except UnicodeDecodeError:
        problem = Notice("sql.knowledge_not_utf8", "not UTF-8 text; save it as UTF-8")
    except ValidationError as error:
        problem = describe_faults(error.errors())
    raise InputError.of(
        "metrics.not_a_manifest",
        "{file} cannot be read as dbt's semantic_manifest.json: {problem}",
        file=file,
        problem=problem,
    )
