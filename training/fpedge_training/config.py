"""The one file that configures a training run."""

import tomllib
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

from fpedge.errors import InputError
from fpedge.recognition.contract import SIZE_STEP

CHOICES: dict[str, tuple[object, ...]] = {
    "block": ("residual", "wide", "dense", "bottleneck"),
    "target": ("heat", "squares"),
    "mirrors": (1, 2, 4),
}


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch: int
    rate: float


@dataclass(frozen=True)
class NetworkConfig(Schedule):
    fingers: int
    widths: list[int]


@dataclass(frozen=True)
class MinutiaeConfig(NetworkConfig):
    depths: list[int]
    block: str
    target: str
    crop: int
    mirrors: int


@dataclass(frozen=True)
class DescriptorConfig(NetworkConfig):
    impressions: int
    twins: int


@dataclass(frozen=True)
class SlimMinutiaeConfig(NetworkConfig):
    crops: int
    depths: list[int]


@dataclass(frozen=True)
class SampleConfig:
    fingers: int
    impressions: int


@dataclass(frozen=True)
class ExportConfig:
    images: int


@dataclass(frozen=True)
class AdaptConfig(Schedule):
    fingers: int


@dataclass(frozen=True)
class EraseConfig:
    directions: int


@dataclass(frozen=True)
class StudyConfig:
    held_out: int
    steps: int
    batch: int
    people: int
    folds: int
    resamples: int
    grid: int


@dataclass(frozen=True)
class Config:
    seed: int
    minutiae: MinutiaeConfig
    descriptor: DescriptorConfig
    slim_minutiae: SlimMinutiaeConfig
    rescorer: DescriptorConfig
    embedding: SampleConfig
    skin: SampleConfig
    export: ExportConfig
    adapt: AdaptConfig
    erase: EraseConfig
    study: StudyConfig


def default_text() -> str:
    return resources.files(__package__).joinpath("default.toml").read_text("utf-8")


def load_config(*paths: Path | None) -> Config:
    """The defaults, with whatever each of `paths` sets laid over them."""
    values, path = tomllib.loads(default_text()), None
    for path in filter(None, paths):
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
        SlimMinutiaeConfig(**values["slim_minutiae"]),
        DescriptorConfig(**values["rescorer"]),
        SampleConfig(**values["embedding"]),
        SampleConfig(**values["skin"]),
        ExportConfig(**values["export"]),
        AdaptConfig(**values["adapt"]),
        EraseConfig(**values["erase"]),
        StudyConfig(**values["study"]),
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
        elif key in CHOICES and value not in CHOICES[key]:
            raise ValueError(f"{section}{key} must be one of {', '.join(map(str, CHOICES[key]))}")
        elif _is_like(defaults[key], value, least=0 if key in ("seed", "depths") else 1e-12):
            defaults[key] = value
        else:
            raise ValueError(f"{section}{key} must be positive, and look like {defaults[key]}")


def _is_like(default: Any, value: Any, least: float) -> bool:
    if type(value) is not type(default):
        return False
    if isinstance(value, list):
        return len(value) == len(default) and all(_is_like(1, item, least) for item in value)
    return isinstance(value, str) or bool(least <= value < 2**63)
