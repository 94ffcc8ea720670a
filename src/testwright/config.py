"""Settings, and the ranked sources that they come from."""

import os
import sys
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import platformdirs
from pydantic import Field, TypeAdapter, ValidationError, field_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict

from testwright.errors import UsageError

PROJECT_FILE = "testwright.toml"
# A project's file may arrive with an untrusted patch, so it gets no say in what runs or where.
PROJECT_KEYS = ("jobs", "build_timeout", "boot_timeout", "test_timeout")

# poll() overflows on a wait of more than 24 days.
Seconds = Annotated[float, Field(gt=0, le=1_000_000)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="TESTWRIGHT_", env_ignore_empty=True, frozen=True)

    home: Path = Field(
        default_factory=lambda: platformdirs.user_data_path("testwright"),
        description="The folder for the database, artifacts, logs and cache.",
    )
    accel: Literal["auto", "kvm", "tcg"] = Field(
        "auto", description="How guests run: kvm, tcg, or auto for KVM where it works."
    )
    sandbox: Literal["bubblewrap", "none"] = Field(
        "bubblewrap", description="What confines untrusted code: bubblewrap or none."
    )
    jobs: int = Field(0, ge=0, le=1024, description="Compilers at once; 0 is one for each core.")
    cache_limit_gb: float = Field(
        20, gt=0, le=1_000_000, description="The size that the cache is pruned to."
    )
    build_timeout: Seconds = Field(7200, description="Seconds for one build.")
    boot_timeout: Seconds = Field(120, description="Seconds for one boot.")
    test_timeout: Seconds = Field(120, description="Seconds for one suite in a guest.")

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return Path(os.path.expanduser(home)).resolve()  # noqa: PTH111  Path's raises on ~nobody

    @property
    def cache_limit_bytes(self) -> int:
        return int(self.cache_limit_gb * 1e9)


class Choice(NamedTuple):
    value: Any
    source: str


def user_file() -> Path:
    return platformdirs.user_config_path("testwright") / "config.toml"


def load_settings(tree: Path | None = None, **flags: Any) -> Settings:
    """Flags beat variables, which beat the project's file, which beats the user's."""
    return Settings(**{key: choice.value for key, choice in choices(tree, **flags).items()})


def choices(tree: Path | None = None, **flags: Any) -> dict[str, Choice]:
    """Each setting that is not left at its default, and which source decided it."""
    chosen = _from_user_file() | _from_project_file(tree)
    for key, value in EnvSettingsSource(Settings)().items():
        chosen[key] = Choice(value, f"TESTWRIGHT_{key.upper()}")
    for key, value in flags.items():
        if value is not None:
            chosen[key] = Choice(value, f"--{key.replace('_', '-')}")
    return {key: Choice(parse(key, *choice), choice.source) for key, choice in chosen.items()}


def parse(key: str, value: Any, source: str) -> Any:
    """The value in the type of its setting."""
    require_known(key, source)
    field = Settings.model_fields[key]
    try:
        return TypeAdapter(field.rebuild_annotation()).validate_python(value)
    except ValidationError as error:
        cure = error.errors()[0]["msg"].replace("Input", "it", 1)
        raise UsageError(f"{source}: {key} cannot be {value!r}", cure) from None


def require_known(key: str, source: str) -> None:
    if key not in Settings.model_fields:
        raise UsageError(
            f"{source}: there is no setting {key!r}",
            f"use one of {', '.join(Settings.model_fields)}",
        )


def read_file(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig")) if path.is_file() else {}
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}", "check its permissions") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not TOML: {error}", "correct or delete it") from None


def _from_user_file() -> dict[str, Choice]:
    path = user_file()
    values = read_file(path)
    home = values.get("home")
    if isinstance(home, str) and not home.startswith("~"):
        values["home"] = path.parent / home  # or it would move with the current folder
    return {key: Choice(value, str(path)) for key, value in values.items()}


def _from_project_file(tree: Path | None) -> dict[str, Choice]:
    path = Path(PROJECT_FILE).absolute()
    if tree and os.path.isfile(tree / PROJECT_FILE):  # noqa: PTH113  Path's raises if forbidden
        path = tree.absolute() / PROJECT_FILE
    values = read_file(path)
    if ignored := [key for key in values if key not in PROJECT_KEYS]:
        print(
            f"testwright: ignoring {', '.join(map(repr, ignored))} in {path}; "
            f"a project may set only {', '.join(PROJECT_KEYS)}",
            file=sys.stderr,
        )
    return {key: Choice(values[key], str(path)) for key in PROJECT_KEYS if key in values}
