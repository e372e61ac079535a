"""The base of all data that is stored or shown as JSON."""

import hashlib

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel


class Record(BaseModel):
    """Frozen; snake_case in Python and camelCase in JSON."""

    model_config = ConfigDict(
        frozen=True,
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        # A command pays only for the schemas that it uses.
        defer_build=True,
    )


class Binary(Record):
    """A record with bytes, which JSON holds in base64."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")


def fingerprint(*parts: object) -> str:
    """A short, stable name for plain values, from which they cannot be read back."""
    return hashlib.blake2b(ascii(parts).encode(), digest_size=10).hexdigest()


def first_problem(error: ValidationError) -> tuple[str, str]:
    """Where validation failed and why, without the value, which may be a secret."""
    problem = error.errors()[0]
    return ".".join(map(str, problem["loc"])), problem["msg"].removeprefix("Value error, ")
