"""A cluster's objects, for tests that read them without a project."""

from fleetgen.documents.document import Document
from fleetgen.kubernetes.objects import ObjectChecker
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.finding import Origin
from fleetgen.schemas.library import Library

_CHECKER = ObjectChecker(Library())


def store_of(*objects):
    """They are taken to be valid, and to be in the cluster already."""
    store, origin = ObjectStore(_CHECKER), Origin("objects.yaml")
    for one in objects:
        store.add_existing(Document(one, origin, owners=(origin,)), is_valid=True)
    return store
