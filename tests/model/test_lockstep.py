from fleetgen.model.lockstep import in_lockstep


def walking(name, steps, log):
    for step in range(steps):
        log.append((step, name))
        yield
    return name


def test_each_step_is_taken_for_all_items_before_the_next():
    log = []
    assert list(in_lockstep(walking(name, steps, log) for name, steps in zip("abc", (2, 0, 3), strict=True))) == [
        *"abc"
    ]
    assert log == [(0, "a"), (0, "c"), (1, "a"), (1, "c"), (2, "c")]


def test_the_results_of_many_items_keep_their_order():
    assert list(in_lockstep(walking(number, number % 7, []) for number in range(1000))) == list(range(1000))
