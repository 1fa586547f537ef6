from firstread.cli import terminal


def test_the_time_estimate_excludes_loading_and_restarts_with_the_count(monkeypatch):
    clock, messages = [0], []
    monkeypatch.setattr(terminal.stderr, "get_time", lambda: clock[0])
    monkeypatch.setattr(terminal, "print_message", messages.append)
    with terminal.show_progress("Predicting") as update_progress:
        for clock[0], count in [(0, 0), (600, 1), (720, 3), (800, 0), (900, 2), (1140, 4)]:
            update_progress(count, 10)
    assert messages == [
        "Predicting: 3 of 10, about 7 min left",
        "Predicting: 4 of 10, about 12 min left",
    ]
