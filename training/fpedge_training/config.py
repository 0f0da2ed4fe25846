"""The one file that configures a training run."""

import tomllib
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

from fpedge.errors import InputError
from fpedge.recognition.contract import SIZE_STEP


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch: int
    rate: float
    fingers: int
    widths: list[int]


@dataclass(frozen=True)
class MinutiaeConfig(Schedule):
    crop: int


@dataclass(frozen=True)
class DescriptorConfig(Schedule):
    impressions: int
    twins: int


@dataclass(frozen=True)
class SampleConfig:
    fingers: int
    impressions: int


@dataclass(frozen=True)
class ExportConfig:
    images: int


@dataclass(frozen=True)
class Config:
    seed: int
    minutiae: MinutiaeConfig
    descriptor: DescriptorConfig
    embedding: SampleConfig
    skin: SampleConfig
    export: ExportConfig


def default_text() -> str:
    return resources.files(__package__).joinpath("default.toml").read_text("utf-8")


def load_config(path: Path | None = None) -> Config:
    """The defaults, with whatever `path` sets laid over them."""
    values = tomllib.loads(default_text())
    if path is not None:
        try:
            _overlay(values, tomllib.loads(path.read_text("utf-8-sig")))
        except ValueError as error:
            raise InputError(
                f"{path}: {error}. `fpedge train config` prints a valid file (UTF-8 TOML)."
            ) from error
    config = Config(
        values["seed"],
        MinutiaeConfig(**values["minutiae"]),
        DescriptorConfig(**values["descriptor"]),
        SampleConfig(**values["embedding"]),
        SampleConfig(**values["skin"]),
        ExportConfig(**values["export"]),
    )
    if config.minutiae.crop % SIZE_STEP:
        raise InputError(f"{path}: set minutiae.crop to a multiple of {SIZE_STEP}.")
    if min(config.descriptor.impressions, config.embedding.impressions) < 2:
        raise InputError(f"{path}: set impressions to 2 or more.")
    return config


def _overlay(defaults: dict[str, Any], given: dict[str, Any], section: str = "") -> None:
    for key, value in given.items():
        if key not in defaults:
            raise ValueError(f"there is no setting {section}{key}")
        if isinstance(defaults[key], dict) and isinstance(value, dict):
            _overlay(defaults[key], value, f"{key}.")
        elif _is_like(defaults[key], value, least=0 if key == "seed" else 1e-12):
            defaults[key] = value
        else:
            raise ValueError(f"{section}{key} must be positive, and look like {defaults[key]}")


def _is_like(default: Any, value: Any, least: float) -> bool:
    if type(value) is not type(default):
        return False
    if isinstance(value, list):
        return len(value) == len(default) and all(_is_like(1, item, least) for item in value)
    return bool(least <= value < 2**63)
