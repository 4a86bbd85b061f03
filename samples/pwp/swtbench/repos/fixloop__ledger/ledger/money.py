def split(cents, people):
    """Each person's share of a bill."""
    return [cents // people] * people


def show(cents):
    """An amount as text, such as 12.50."""
    return f"{cents // 100}.{cents % 100:02d}"
