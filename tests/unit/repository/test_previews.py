from bot.repository.clones.edits import render_diff, replace_text


def test_an_edit_to_a_large_file_of_repeating_lines_is_shown_as_that_edit():
    lines = [f'    "key_{number % 400}": {number % 7},\n' for number in range(46_000)]
    lines[20_000] = "the one\n"
    before = "".join(lines).encode()
    diff = render_diff("data.json", before, replace_text("data.json", before, "the one", "the other"))
    assert len(before) > 800_000 and diff.count("\n") == 11 and "-the one\n+the other\n" in diff
