"""The labels of GitHub's own runners. Later versions of each image count, so that a new one raises no alarm."""

import re

_HOSTED = re.compile(
    r"""ubuntu-(latest | slim | (2[2468]|[3-9][02468])\.04(-arm)?)
    | windows-(latest | 20(22|2[5-9]|[3-9]\d)(-vs20\d\d)? | 1[1-9](-vs20\d\d)?-arm)
    | (ubuntu|windows)-latest-\d+-cores
    | (macos-(latest|1[45]|2[6-9]|[3-9]\d) | xcode-\d\d)(-intel|-large|-xlarge)?
    | codespaces-prebuild""",
    re.VERBOSE,
)
_RETIRED = re.compile(r"ubuntu-(16|18|20)\.04|windows-201[69]|macos-(10\.15|1[1-3])(-large|-xlarge|-xl)?")
COMMON = (
    *("ubuntu-latest", "ubuntu-slim", "windows-latest", "windows-2022", "windows-2025", "windows-11-arm"),
    *(f"ubuntu-{version}.04{arm}" for version in (22, 24, 26) for arm in ("", "-arm")),
    *(f"macos-{version}" for version in ("latest", 15, 26)),
)
"""The labels that hints may suggest."""


def is_hosted(label: str) -> bool:
    return bool(_HOSTED.fullmatch(label))


def is_retired(label: str) -> bool:
    return bool(_RETIRED.fullmatch(label))
