"""Settings."""

from pathlib import Path
from typing import Literal

import platformdirs
from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="TESTWRIGHT_", frozen=True)

    home: Path = Field(default_factory=lambda: platformdirs.user_data_path("testwright"))
    accel: Literal["auto", "kvm", "tcg"] = "auto"
    sandbox: Literal["bubblewrap", "none"] = "bubblewrap"
    jobs: int = Field(0, ge=0, description="Compilers at once; 0 is one for each core.")
    cache_limit_gb: float = Field(20, gt=0)
    build_timeout: float = Field(7200, gt=0, description="Seconds for one build.")
    boot_timeout: float = Field(120, gt=0, description="Seconds for one boot.")
    test_timeout: float = Field(120, gt=0, description="Seconds for one suite in a guest.")
