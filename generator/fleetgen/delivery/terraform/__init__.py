"""Terraform and OpenTofu: `helm_release`, and the objects in `kubectl_manifest` and its like."""

from typing import TYPE_CHECKING

from fleetgen.delivery.scripted import TERRAFORM_SUFFIXES, Scripted

if TYPE_CHECKING:
    from fleetgen.foreign.files import ForeignFiles


class TerraformRelease(Scripted, frozen=True):
    tool, noun = "terraform", "Terraform release"
    letting_go = "Terraform still owns {}. Take each out with `terraform state rm` before you delete its resource."

    @classmethod
    def read_programs(cls, files: "ForeignFiles") -> None:
        names = [name for name in files.programs if name.endswith(TERRAFORM_SUFFIXES)]
        if not files.telling_programs.isdisjoint(names):
            from fleetgen.delivery.terraform.resources import read_terraform  # few repositories need its parser

            read_terraform(files, names, cls.tool)


WAYS = (TerraformRelease,)
