"""Who may call, and how much."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, SecretStr, model_validator

from app.settings.roles import Attributes, RoleSettings
from app.settings.sign_in import OidcSettings, ProxySettings
from app.settings.values import (
    A_ROLE,
    NO_SECRET,
    Budget,
    Key,
    Names,
    Origin,
    Rate,
    Routes,
    Section,
    Size,
    as_plain,
    names_nothing,
    split_on_commas,
)
from chains.notices import Notice


def _split_keys(value: object) -> object:
    if isinstance(value, str) and value and not split_on_commas(value):
        raise ValueError(Notice("settings.no_key", "it is set, but holds no key"))
    return split_on_commas(value)


class KeySettings(Section):
    """A `[keys.NAME]` table."""

    key: Annotated[Key, Field(min_length=1)]
    databases: Names | None = None
    routes: Routes | None = None
    rate_limit: Rate = ""
    token_budget: Budget = ""
    # Never empty: a key whose role came from an empty value would have every right.
    role: Annotated[str, Field(min_length=1)] | None = None
    attributes: Attributes = {}


class AccessSection(Section):
    api_keys: Annotated[
        list[Annotated[Key, Field(min_length=1)]], BeforeValidator(_split_keys)
    ] = []
    keys: dict[str, KeySettings] = {}
    roles: dict[Annotated[str, Field(min_length=1)], RoleSettings] = {}
    oidc: OidcSettings | None = None
    proxy: ProxySettings | None = None
    session_hours: Annotated[float, Field(gt=0, le=720), BeforeValidator(as_plain)] = 12
    allow_anonymous: bool = False
    cors_origins: Annotated[list[Origin], BeforeValidator(split_on_commas)] = []
    rate_limit: Rate = ""
    redis_url: SecretStr = NO_SECRET
    max_body_bytes: Size = 2 * 1024 * 1024
    max_document_bytes: Size = 100 * 1024 * 1024
    max_batch_items: Size = 256
    batch_concurrency: Size = 16
    max_batch_bytes: Size = 32 * 1024 * 1024
    max_unread_bytes: Size = 64 * 1024 * 1024

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        keys = [*self.api_keys, *(entry.key for entry in self.keys.values())]
        if len(set(keys)) < len(keys):
            raise ValueError(
                Notice(
                    "settings.key_twice",
                    "the same key is set twice in ASKSERVE_API_KEYS and [keys.NAME]",
                )
            )
        for name, entry in self.keys.items():
            if entry.attributes and not entry.role:
                raise ValueError(
                    Notice(
                        "settings.attributes_need_role",
                        "keys.{key}.attributes filter nothing without keys.{key}.role",
                        key=name,
                    )
                )
        return self

    @model_validator(mode="after")
    def _check_roles(self) -> Self:
        named = {f"keys.{name}.role": entry.role for name, entry in self.keys.items()}
        for way, section in (("oidc", self.oidc), ("proxy", self.proxy)):
            named[f"{way}.default_role"] = section.default_role if section else None
        for setting, role in named.items():
            if role and role not in self.roles:
                raise ValueError(names_nothing(setting, role, A_ROLE, self.roles))
        return self

    @property
    def has_keys(self) -> bool:
        return bool(self.api_keys or self.keys)

    @property
    def needs_sign_in(self) -> bool:
        return self.has_keys or bool(self.oidc or self.proxy)
