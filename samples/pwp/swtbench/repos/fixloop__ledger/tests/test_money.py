import unittest

from ledger.money import show, split


class MoneyTest(unittest.TestCase):
    def test_even_split(self):
        self.assertEqual(split(900, 3), [300, 300, 300])

    def test_show(self):
        self.assertEqual(show(1205), "12.05")
