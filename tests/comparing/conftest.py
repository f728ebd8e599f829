import pytest

from fleetgen.commands.common.comparison import print_comparison
from fleetgen.comparing.projects import compare
from fleetgen.project.folder import Folder


@pytest.fixture
def project(project):
    return project.commit()


@pytest.fixture
def diff(capsys):
    """What `fleetgen diff` prints, from this process."""

    def printed(project, ref="HEAD", cluster=None, form="text", full=False):
        print_comparison(compare(Folder(project.root), ref, cluster), form, full=full)
        return capsys.readouterr().out

    return printed


@pytest.fixture
def details(diff):
    """The same, without the opening and what it says of prices."""

    def printed(project, *arguments, **options):
        paragraphs = diff(project, *arguments, **options).removesuffix("\n").split("\n\n")
        return "\n\n".join(text for text in paragraphs if "\n  " in text and not text.startswith("Prices")) + "\n"

    return printed
