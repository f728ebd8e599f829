from functools import partial

import pytest

from fleetgen.editing.pausing import pause, resume
from fleetgen.editing.renaming import rename_cluster
from fleetgen.editing.selection import Selection
from fleetgen.editing.transaction import carry_out
from fleetgen.editing.values import set_values, unset_value
from fleetgen.project.folder import Folder


class Editor:
    """The editing commands, in this process."""

    def __init__(self, project):
        self.project = project

    def _run(self, operation, **arguments):
        return carry_out(Folder(self.project.root), partial(operation, **arguments))

    def set(self, name, key, value, *more, **options):
        return self._run(set_values, selection=Selection(name, *more, **options), typed={key: value})

    def unset(self, name, key, *more, **options):
        return self._run(unset_value, selection=Selection(name, *more, **options), dotted=key)

    def pause(self, cluster):
        return self._run(pause, cluster=cluster)

    def resume(self, cluster):
        return self._run(resume, cluster=cluster)

    def rename(self, old, new):
        return self._run(rename_cluster, old=old, new=new)


@pytest.fixture
def edit(project):
    return Editor(project)
