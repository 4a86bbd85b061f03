import re
from collections import Counter


def count_words(text):
    """Pairs of a word and its count, most frequent first."""
    return Counter(re.findall(r"\w+", text.lower())).most_common()
