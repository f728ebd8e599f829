"""`helm install` and `helm upgrade`, in shell scripts, Makefiles and workflows."""

from typing import TYPE_CHECKING

from fleetgen.delivery.scripted import TERRAFORM_SUFFIXES, Scripted

if TYPE_CHECKING:
    from fleetgen.foreign.files import ForeignFiles


class HelmCommand(Scripted, frozen=True):
    tool, noun = "helm", "helm command"
    may_be_unused = True
    letting_go = "A helm command still installs {}. Remove it, or its next run undoes your changes."

    @classmethod
    def read_programs(cls, files: "ForeignFiles") -> None:
        if any(not name.endswith(TERRAFORM_SUFFIXES) for name in files.telling_programs):
            from fleetgen.delivery.commands.helm import read_commands  # few repositories need its parser

            read_commands(files, cls.tool)


WAYS = (HelmCommand,)
