"""The databases, and the limits on their queries."""

import json
from pathlib import Path
from typing import Annotated

from pydantic import Field, PlainValidator, SecretStr

from app.settings.values import NO_SECRET, DatabaseName, Names, Port, Seconds, Section, Size
from chains.errors import InputError
from chains.notices import Notice
from chains.spreadsheets.choices import Choices
from chains.spreadsheets.given_choices import checked_choices


def _as_choices(value: object) -> Choices:
    """The environment holds it as JSON."""
    try:
        return checked_choices(json.loads(value) if isinstance(value, str) else value)
    except InputError as error:
        raise ValueError(str(error)) from None
    except ValueError:
        form = '{"date_order": "day_first"}'
        raise ValueError(Notice("settings.write_as", "write {form}", form=form)) from None


FileReading = Annotated[Choices, PlainValidator(_as_choices)]


class DatabaseSettings(Section):
    """A `[databases.NAME]` table."""

    url: Annotated[SecretStr, Field(min_length=1)]
    tables: Names | None = None
    exclude_tables: Names = []
    hidden_columns: Names = []
    allowed_views: Names = []
    schemas: Names = []
    functions: Names = []
    timezone: str = ""
    knowledge: Path | None = None
    reading: FileReading = {}


class DatabaseSection(Section):
    database_url: SecretStr = NO_SECRET
    knowledge: Path | None = None
    reading: FileReading = {}
    mysql_host: str = ""
    mysql_port: Port = 3306
    mysql_user: str = ""
    mysql_password: SecretStr = NO_SECRET
    mysql_database: str = ""
    databases: dict[DatabaseName, DatabaseSettings] = {}
    max_rows: Size = 1000
    query_timeout: Seconds = 30
    max_cell_bytes: Size | None = None
    max_result_bytes: Size | None = None
    pool_size: Size | None = None
    max_export_rows: Size | None = None
    max_export_bytes: Size | None = None
    export_timeout: Seconds | None = None
    schema_budget: Size | None = None
    share_values: bool = True
    mask_personal_data: bool = True
