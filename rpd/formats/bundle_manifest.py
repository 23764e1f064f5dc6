"""The manifest of a session bundle. This is a stored format: add fields only with defaults."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from rpd.errors import Invalid
from rpd.store.assets import AssetKind, AssetSource

VERSION = 1
"""Increment this whenever an older rpd could not restore all of a bundle's data."""

# Well below the limits of the database columns, so that a restored session can continue.
Seq = Annotated[int, Field(ge=0, le=2**30)]
Limit = Annotated[int, Field(ge=1, le=2**30)]
Timestamp = Annotated[float, Field(ge=0, le=2**34, allow_inf_nan=False)]


class StrictBundleModel(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, ser_json_bytes="hex", val_json_bytes="hex"
    )


class BundleSavePoint(StrictBundleModel):
    name: str = Field(min_length=1, max_length=200)
    seq: Seq
    turn: Seq
    at: Timestamp


class BundleUsage(StrictBundleModel):
    turn: Seq
    model: str
    input_tokens: Seq
    cached_tokens: Seq
    output_tokens: Seq
    cost: float | None = Field(ge=0, le=1e9)


class BundleDiceSecret(StrictBundleModel):
    secret: bytes = Field(max_length=32)
    """Empty if the session was restored from a home backup, which omits the active secret."""
    closed_after: Seq


class BundleAsset(StrictBundleModel):
    id: str = Field(pattern="^[0-9a-f]{12}$")
    blob: str = Field(pattern="^[0-9a-f]{64}$")
    format: Literal["png", "jpeg", "webp", "gif"]
    source: AssetSource
    kind: AssetKind
    label: str
    prompt: str
    width: Seq
    height: Seq
    characters: dict[str, str]
    tags: list[str]
    at: Timestamp
    listed: bool


class BundleSeat(StrictBundleModel):
    """A seat without its token digest, so it needs a new invitation link."""

    id: str = Field(min_length=1, max_length=100)
    digest: Literal[""]
    name: str = Field(min_length=1, max_length=200)
    character: str = Field(max_length=200)
    joined: bool
    away: bool
    created_at: Timestamp
    seen_at: Timestamp


class BundleTableRules(StrictBundleModel):
    rounds: bool
    hide_spoilers: bool
    round_seconds: Seq
    messages_per_minute: Limit
    longest_message: Limit
    went_on_at: Timestamp


class BundleChatMessage(StrictBundleModel):
    name: str
    text: str
    at: Timestamp


class BundleTables(StrictBundleModel):
    """To export a table that has a `session` column, add a field with that table's name.

    A row references a blob in its `blob` field. Never export a token or a token digest.
    """

    save_points: list[BundleSavePoint] = Field(default_factory=list)
    spending: list[BundleUsage] = Field(default_factory=list)
    dice_secrets: list[BundleDiceSecret] = Field(default_factory=list)
    assets: list[BundleAsset] = Field(default_factory=list)
    seats: list[BundleSeat] = Field(default_factory=list)
    table_rules: list[BundleTableRules] = Field(default_factory=list, max_length=1)
    table_talk: list[BundleChatMessage] = Field(default_factory=list)

    @model_validator(mode="after")
    def _validate_consistency(self) -> Self:
        for label, rows in (("pictures", self.assets), ("seats", self.seats)):
            if len({row.id for row in rows}) < len(rows):
                raise ValueError(f"two {label} have one id")
        if self.seats and not self.table_rules:
            raise ValueError("a table needs its rules")
        return self


class BundleManifest(StrictBundleModel):
    version: int = VERSION
    title: str = Field(max_length=1_000)
    caption: str
    cover: str | None
    created_at: Timestamp
    played_at: Timestamp
    preset: dict[str, Any]
    first_own: Seq
    """The seq of the session's first own event. Earlier events are inherited from a fork's source."""
    head: Seq
    tables: BundleTables


class VersionHeader(BaseModel):
    version: int = Field(ge=1)


def validate_version(manifest: bytes, supported_version: int) -> None:
    try:
        version = VersionHeader.model_validate_json(manifest).version
    except ValidationError:
        raise build_bundle_error("its manifest gives no format version") from None
    if version > supported_version:
        message = f"A newer rpd made this file (format {version}; this one reads {supported_version}). Upgrade rpd."
        raise Invalid("newer_format", message)


def read_manifest(data: bytes) -> BundleManifest:
    validate_version(data, VERSION)
    try:
        return BundleManifest.model_validate_json(data)
    except ValidationError as error:
        raise build_bundle_error(f"its manifest is wrong ({Invalid.from_validation(error).message})") from None


def build_bundle_error(cause: str) -> Invalid:
    return Invalid("damaged_bundle", f"This file cannot be restored: {cause}. Export it again.")
