from fixloop import Box, Page, check

Board = list[list[int]]

EMPTY = [0, 0, 0, 0]


def on_screen(page: Page) -> list[list[str]]:
    """The text over each cell, read by position so that any markup will do."""
    area = page.find("[data-bench=board]").named("the board").box()
    words = page.words(area)
    return [
        ["".join(word.text for word in words if cell.holds(word.box.centre)) for cell in row]
        for row in area.grid(4, 4)
    ]


def reported(page: Page) -> Board:
    return page.bench.state("board", list[list[int]])


def expect_shown(page: Page, board: Board) -> None:
    labels = [[str(value or "") for value in row] for row in board]
    page.expect("the tiles on the screen", lambda: on_screen(page)).to_equal(labels)


def expect_score(page: Page, score: int) -> None:
    page.bench.expect_state(score=score)
    shown = page.find("[data-bench=score]").named("the score")
    page.expect("the score on the screen", shown.number).to_equal(score)


def expect_board(page: Page, board: Board, new_tiles: int) -> None:
    """The given tiles are in place, and so many new ones lie anywhere else."""

    def fits(found: Board) -> bool:
        if [len(row) for row in found] != [4, 4, 4, 4]:
            return False
        pairs = [(board[row][column], found[row][column]) for row in range(4) for column in range(4)]
        changed = [pair for pair in pairs if pair[0] != pair[1]]
        return len(changed) == new_tiles and all(pair in ((0, 2), (0, 4)) for pair in changed)

    wanted = f"{board} with {new_tiles} of its empty cells newly holding a 2 or a 4"
    expect_shown(page, page.expect("the board", lambda: reported(page)).to_satisfy(wanted, fits))


def play(page: Page, before: Board, key: str, after: Board) -> None:
    page.bench.call("setBoard", before)
    page.press(key)
    expect_board(page, after, new_tiles=1)


def expect_font_size(page: Page, tile: int, pixels: int) -> None:
    label = page.by_text(str(tile), exact=True).named(f"the {tile} tile")
    page.expect(
        f"the font size of the {tile} tile", lambda: float(label.style("font-size").removesuffix("px"))
    ).to_be_near(pixels, 4)


@check("starts-game")
def starts_game(page: Page) -> None:
    expect_board(page, [EMPTY] * 4, new_tiles=2)
    expect_score(page, 0)
    page.bench.call("setBoard", [[8, 8, 16, 0], [32, 0, 0, 0], EMPTY, EMPTY])
    page.press("ArrowLeft")
    page.by_text("New game").click()
    expect_board(page, [EMPTY] * 4, new_tiles=2)
    expect_score(page, 0)
    for _ in range(6):  # new tiles are random, so a wrong one may be rare
        page.by_text("New game").click()
        expect_board(page, [EMPTY] * 4, new_tiles=2)


@check("slides-tiles")
def slides_tiles(page: Page) -> None:
    start = [EMPTY, [0, 8, 16, 0], [0, 0, 32, 0], EMPTY]
    play(page, start, "ArrowLeft", [EMPTY, [8, 16, 0, 0], [32, 0, 0, 0], EMPTY])
    play(page, start, "ArrowRight", [EMPTY, [0, 0, 8, 16], [0, 0, 0, 32], EMPTY])
    play(page, start, "ArrowUp", [[0, 8, 16, 0], [0, 0, 32, 0], EMPTY, EMPTY])
    play(page, start, "ArrowDown", [EMPTY, EMPTY, [0, 0, 16, 0], [0, 8, 32, 0]])

    # Had the first key added a tile, there would be two new ones after the second.
    page.bench.call("setBoard", [[8, 0, 0, 0], EMPTY, EMPTY, EMPTY])
    page.press("ArrowLeft", "ArrowDown")
    expect_board(page, [EMPTY, EMPTY, EMPTY, [8, 0, 0, 0]], new_tiles=1)


@check("merges-tiles")
def merges_tiles(page: Page) -> None:
    play(page, [[8, 0, 8, 0], EMPTY, EMPTY, EMPTY], "ArrowLeft", [[16, 0, 0, 0], EMPTY, EMPTY, EMPTY])
    play(
        page,
        [[4, 4, 4, 4], [0, 8, 8, 8], [0, 32, 16, 16], EMPTY],
        "ArrowRight",
        [[0, 0, 8, 8], [0, 0, 8, 16], [0, 0, 32, 32], EMPTY],
    )
    play(page, [EMPTY, [0, 64, 0, 0], EMPTY, [0, 64, 0, 0]], "ArrowUp", [[0, 128, 0, 0], EMPTY, EMPTY, EMPTY])


@check("keeps-score")
def keeps_score(page: Page) -> None:
    page.bench.call("setBoard", [[8, 8, 0, 0], [16, 0, 0, 0], [32, 32, 0, 0], EMPTY])
    page.press("ArrowLeft")
    expect_score(page, 80)
    page.press("ArrowUp")  # the one new tile has no equal to merge with
    expect_score(page, 112)


@check("matches-design")
def matches_design(page: Page) -> None:
    page.bench.call("setBoard", [[2, 4, 8, 16], [32, 64, 128, 1024], EMPTY, [0, 2, 0, 0]])
    page.looks_like("board")
    # The picture is compared by regions, which tells neither one text from another nor its size.
    help_area = Box(110, 556, 288, 44)
    page.expect("the text where the help goes", lambda: page.text(help_area)).to_contain("arrow keys")
    expect_font_size(page, 128, 30)
    expect_font_size(page, 1024, 24)
