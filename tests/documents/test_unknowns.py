import pickle

from fleetgen.documents.unknowns import Unknowns
from tests.support.verdicts import fragment


def test_a_copy_with_stand_ins_can_be_sent_to_another_process():
    copy = Unknowns().with_stand_ins(fragment({"name": "${NAME}"}), lambda _: ())
    assert pickle.loads(pickle.dumps(copy)).data == copy.data
