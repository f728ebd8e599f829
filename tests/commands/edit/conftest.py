from functools import partial

import pytest

from fleetgen.commands.edit.pausing import pause, resume
from fleetgen.commands.edit.renaming import rename_cluster
from fleetgen.commands.edit.transaction import carry_out
from fleetgen.commands.edit.values import set_value, unset_value
from fleetgen.project.folder import Folder


class Editor:
    """The editing commands, in this process."""

    def __init__(self, project):
        self.project = project

    def _run(self, operation, **arguments):
        return carry_out(Folder(self.project.root), partial(operation, **arguments))

    def set(self, runner, key, value, cluster=None, module=None):
        return self._run(set_value, runner=runner, dotted=key, typed=value, cluster=cluster, module=module)

    def unset(self, runner, key, cluster=None, module=None):
        return self._run(unset_value, runner=runner, dotted=key, cluster=cluster, module=module)

    def pause(self, cluster):
        return self._run(pause, cluster=cluster)

    def resume(self, cluster):
        return self._run(resume, cluster=cluster)

    def rename(self, old, new):
        return self._run(rename_cluster, old=old, new=new)


@pytest.fixture
def edit(project):
    return Editor(project)
