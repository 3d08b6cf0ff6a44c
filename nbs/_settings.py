"""The sizes and seeds that the study notebooks read from `settings.ini`."""

import os
from configparser import ConfigParser, SectionProxy
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def study_settings(study: str) -> SectionProxy:
    """The section `[<study>.quick]` or `[<study>.full]`; its key `profile` says which."""
    settings = ConfigParser(
        converters={"ints": lambda text: tuple(map(int, text.split())), "words": str.split}
    )
    settings.read(ROOT / "settings.ini", encoding="utf-8")
    profile = os.environ.get("AUTOHYBTS_PROFILE", settings["DEFAULT"]["profile"])
    if profile not in ("quick", "full"):
        raise ValueError(f"The profile must be 'quick' or 'full', not {profile!r}.")
    settings["DEFAULT"]["profile"] = profile
    return settings[f"{study}.{profile}"]
