"""The study notebooks' sizes and seeds from `settings.ini`, and where each result came from."""

import hashlib
import os
from configparser import ConfigParser, SectionProxy
from pathlib import Path

from autohybts.installation import library_versions, source_hashes

ROOT = Path(__file__).resolve().parent.parent


def study_settings(study: str, profile: str | None = None) -> SectionProxy:
    """The section `[<study>.quick]` or `[<study>.full]`; its key `profile` says which."""
    settings = ConfigParser(
        converters={"ints": lambda text: tuple(map(int, text.split())), "words": str.split}
    )
    settings.read(ROOT / "settings.ini", encoding="utf-8")
    profile = profile or os.environ.get("AUTOHYBTS_PROFILE", settings["DEFAULT"]["profile"])
    if profile not in ("quick", "full"):
        raise ValueError(f"The profile must be 'quick' or 'full', not {profile!r}.")
    settings["DEFAULT"]["profile"] = profile
    return settings[f"{study}.{profile}"]


def is_due(settings: SectionProxy, part: str) -> bool:
    """Whether this run renews the part: the full profile does, unless AUTOHYBTS_PART omits it."""
    return settings["profile"] == "full" and part in os.environ.get("AUTOHYBTS_PART", part).split()


def checkpointed(settings: SectionProxy, name: str) -> dict:
    """Arguments that let the full profile resume a study while the code stays the same."""
    if settings["profile"] != "full":
        return {}
    code = hashlib.sha256(repr((source_hashes(), library_versions())).encode()).hexdigest()[:8]
    path = ROOT / "output" / settings.name / f"{name}-{code}.sqlite"
    jobs = int(os.environ.get("AUTOHYBTS_JOBS", 1))
    return {"checkpoint": path, "resume": path.exists(), "n_jobs": jobs}


def computed(settings: SectionProxy, what: str) -> None:
    """Say that a cell's figures come from this run."""
    caution = "" if settings["profile"] == "full" else " This only shows that the code runs."
    print(f"Computed in this run ({settings['profile']} profile): {what}.{caution}")


def stored(settings: SectionProxy, path: Path) -> None:
    """Say that a cell's figures come from a file that only the full profile writes."""
    name = path.relative_to(ROOT).as_posix()
    if settings["profile"] == "full":
        print(f"Computed in this run (full profile), and stored in {name}.")
    else:
        print(f"Stored, not computed in this run: the full profile's figures, from {name}.")
