"""The list of cases. A function joins it through a decorator."""

import importlib
import pkgutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Literal

from . import commands, software
from .stage import Stage
from .truth import HEALTHY, Culprit, Death, Kind, RequestLog, Step, Symptom

Plant = Callable[[Stage], Culprit | Death | RequestLog | Step | None]
Setting = Literal["quiet", "busy", "crowded", "loaded", "busy+loaded", "crowded+loaded"]


@dataclass(frozen=True)
class Case:
    name: str
    kind: Kind
    setting: Setting
    story: str
    symptom: Symptom
    plant: Plant


_cases: list[Case] = []


def case(kind: Kind, setting: Setting = "quiet",
         symptom: Symptom | None = None) -> Callable[[Plant], Plant]:
    """The function's name and docstring become the case's name and story."""
    def register(plant: Plant) -> Plant:
        name = plant.__name__.replace("_", "-")
        usual = HEALTHY if kind == "control" else Symptom()
        _cases.append(Case(name, kind, setting, plant.__doc__ or "", symptom or usual, plant))
        return plant
    return register


def order(kind: Kind, name: str) -> tuple[bool, str, str]:
    return kind != "incident", kind, name


def _import_all(package: ModuleType) -> None:
    for module in pkgutil.iter_modules(package.__path__):
        importlib.import_module(f"{package.__name__}.{module.name}")


def load(folder: Path | None) -> list[Case]:
    """The project's own cases, or else those of the modules in the folder."""
    _import_all(software)
    _import_all(commands)
    if folder:
        _cases.clear()
        # As a package, so that its modules may have any names.
        batch = sys.modules["batch"] = ModuleType("batch")
        batch.__path__ = [str(folder.resolve())]
        _import_all(batch)
    return sorted(_cases, key=lambda case: order(case.kind, case.name))
