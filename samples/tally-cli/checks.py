from fixloop import Terminal, check

RHYME = "row row row your boat\nyour oar\n"


def expect_counts(cli: Terminal, text: str, *lines: str) -> None:
    """In any order, which is another requirement's business."""
    result = cli.run(stdin=text)
    cli.expect("the lines of the output, sorted", lambda: sorted(result.lines())).to_equal(sorted(lines))
    result.expect_status(0)


@check("counts-words")
def counts_words(cli: Terminal) -> None:
    expect_counts(cli, RHYME, "3 row", "2 your", "1 boat", "1 oar")
    expect_counts(cli, "\n")


@check("splits-words")
def splits_words(cli: Terminal) -> None:
    expect_counts(cli, "Tea, TEA; tea-pot_4pot", "3 tea", "2 pot")
    expect_counts(cli, "Été été чай", "2 été", "1 чай")


@check("orders-lines")
def orders_lines(cli: Terminal) -> None:
    cli.run(stdin="pear fig plum apple plum " + "yam " * 10).expect_lines(
        "10 yam", "2 plum", "1 apple", "1 fig", "1 pear"
    )


@check("reads-files")
def reads_files(cli: Terminal) -> None:
    files = {"a.txt": "oak oak elm", "more trees/b.txt": "oak\n"}
    cli.run(*files, files=files, stdin="ash").expect_lines("3 oak", "1 elm")


@check("writes-file")
def writes_file(cli: Terminal) -> None:
    result = cli.run("--out", "counts.txt", stdin="oak oak elm", files={"counts.txt": "old\n" * 9})
    result.expect_lines()
    cli.expect("the lines of counts.txt", lambda: cli.read("counts.txt").splitlines()).to_equal(
        ["2 oak", "1 elm"]
    )


@check("reports-missing-file")
def reports_missing_file(cli: Terminal) -> None:
    result = cli.run("a.txt", "absent.txt", files={"a.txt": "oak"})
    cli.expect("the error output", lambda: result.stderr).to_contain("absent.txt")
    result.expect_lines()
    result.expect_status(1)


@check("keeps-top")
def keeps_top(cli: Terminal) -> None:
    cli.run("--top", "2", stdin=RHYME).expect_lines("3 row", "2 your")
    cli.run("--top", "1", stdin=RHYME).expect_lines("3 row")
    for wrong in ("0", "many"):
        result = cli.run("--top", wrong, stdin=RHYME)
        result.expect_lines()
        result.expect_status(2)
