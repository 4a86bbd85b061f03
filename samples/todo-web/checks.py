from fixloop import Elements, Page, check

MILK, PLANTS, BIKE = "Buy oat milk", "Water the plants", "Mend the bike"


def field(page: Page) -> Elements:
    return page.find(".new-todo").named("the new-item field")


def add(page: Page, *titles: str) -> None:
    for title in titles:
        field(page).fill(title)
        field(page).press("Enter")


def item(page: Page, title: str) -> Elements:
    return page.find(".todo-list li").having(title).named(f'the item "{title}"')


def toggle(page: Page, title: str) -> None:
    item(page, title).find(".toggle").named(f'the checkbox of "{title}"').click()


def delete(page: Page, title: str) -> None:
    item(page, title).hover()
    item(page, title).find(".destroy").named("its delete button").click()


def choose_filter(page: Page, name: str) -> None:
    page.find(".filters a").having(name).named(f'the "{name}" filter').click()


def open_editor(page: Page, title: str) -> Elements:
    item(page, title).find("label").having(title).named(f'the title "{title}"').double_click()
    editor = page.find(".todo-list li .edit").named("the edit input")
    editor.expect_value(title)
    return editor


def titles(items: Elements) -> list[str]:
    # An app may draw its checkbox with a second label that has no text.
    return [text for text in items.find("label").texts() if text]


def expect_list(page: Page, *wanted: str) -> None:
    items = page.find(".todo-list li").named("items in the list")
    page.expect("the titles in the list", lambda: titles(items)).to_equal(list(wanted))
    items.expect_count(len(wanted))


def expect_completed(page: Page, *wanted: str) -> None:
    items = page.find(".todo-list li.completed")
    page.expect("the completed items", lambda: titles(items)).to_equal(list(wanted))


def expect_ticked(page: Page, title: str, ticked: bool) -> None:
    box = item(page, title).find(".toggle")
    page.expect(f'whether the checkbox of "{title}" is ticked', box.is_checked).to_equal(ticked)


def expect_kept(page: Page, *wanted: str) -> None:
    expect_list(page, *wanted)
    page.reload()
    expect_list(page, *wanted)


@check("adds-item")
def adds_item(page: Page) -> None:
    add(page, MILK)
    expect_list(page, MILK)
    field(page).expect_value("")
    field(page).type(PLANTS)
    field(page).press("Enter")
    expect_list(page, MILK, PLANTS)


@check("ignores-blank")
def ignores_blank(page: Page) -> None:
    # The real item shows that the app has dealt with the blank ones before it.
    add(page, "", "   ", MILK)
    expect_list(page, MILK)


@check("completes-item")
def completes_item(page: Page) -> None:
    add(page, MILK, PLANTS)
    toggle(page, PLANTS)
    expect_completed(page, PLANTS)
    expect_ticked(page, PLANTS, True)
    toggle(page, PLANTS)
    expect_completed(page)
    expect_ticked(page, PLANTS, False)
    expect_list(page, MILK, PLANTS)


@check("counts-active")
def counts_active(page: Page) -> None:
    counter = page.find(".todo-count").named("the counter")
    add(page, MILK, PLANTS)
    page.expect("the counter", counter.text).to_match(r"(?i)\b2 ?items left", '"2 items left"')
    toggle(page, MILK)
    page.expect("the counter", counter.text).to_match(r"(?i)\b1 ?item left", '"1 item left"')
    toggle(page, PLANTS)
    page.expect("the counter", counter.text).to_match(r"(?i)\b0 ?items left", '"0 items left"')


@check("deletes-item")
def deletes_item(page: Page) -> None:
    add(page, MILK, PLANTS, BIKE)
    delete(page, PLANTS)
    expect_list(page, MILK, BIKE)


@check("edits-item")
def edits_item(page: Page) -> None:
    add(page, MILK, PLANTS)
    editor = open_editor(page, MILK)
    editor.fill("")
    editor.type(BIKE)
    editor.press("Enter")
    expect_list(page, BIKE, PLANTS)
    editor.expect_hidden()


@check("filters-items")
def filters_items(page: Page) -> None:
    add(page, MILK, PLANTS, BIKE)
    toggle(page, PLANTS)
    choose_filter(page, "Active")
    expect_list(page, MILK, BIKE)
    choose_filter(page, "Completed")
    expect_list(page, PLANTS)
    choose_filter(page, "All")
    expect_list(page, MILK, PLANTS, BIKE)


@check("clears-completed")
def clears_completed(page: Page) -> None:
    add(page, MILK, PLANTS, BIKE)
    toggle(page, MILK)
    toggle(page, BIKE)
    page.find(".clear-completed").named("the clear button").click()
    expect_list(page, PLANTS)


@check("hides-footer")
def hides_footer(page: Page) -> None:
    footer = page.find(".footer").named("the footer")
    field(page).expect_visible()
    footer.expect_hidden()
    add(page, MILK)
    footer.expect_visible()
    delete(page, MILK)
    footer.expect_hidden()


@check("persists")
def persists(page: Page) -> None:
    add(page, MILK, PLANTS)
    toggle(page, PLANTS)
    expect_completed(page, PLANTS)
    expect_kept(page, MILK, PLANTS)
    expect_completed(page, PLANTS)
    editor = open_editor(page, MILK)
    editor.fill(BIKE)
    editor.press("Enter")
    expect_kept(page, BIKE, PLANTS)
    delete(page, PLANTS)
    expect_kept(page, BIKE)


@check("completes-all")
def completes_all(page: Page) -> None:
    control = page.find(".toggle-all").named("the complete-all checkbox")
    add(page, MILK, PLANTS)
    toggle(page, MILK)
    control.click()
    expect_completed(page, MILK, PLANTS)
    control.click()
    expect_completed(page)
    expect_list(page, MILK, PLANTS)
    # All are completed here too, though not by this checkbox.
    delete(page, PLANTS)
    toggle(page, MILK)
    expect_completed(page, MILK)
    control.click()
    expect_completed(page)


@check("cancels-edit")
def cancels_edit(page: Page) -> None:
    add(page, MILK)
    editor = open_editor(page, MILK)
    editor.fill(BIKE)
    editor.press("Escape")
    editor.expect_hidden()
    expect_list(page, MILK)


@check("marks-filter")
def marks_filter(page: Page) -> None:
    selected = page.find(".filters a.selected").named("the selected filters")
    add(page, MILK)
    for name in ("Completed", "Active", "All"):
        choose_filter(page, name)
        selected.expect_texts([name])
