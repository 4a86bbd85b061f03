import unittest

from textkit.duration import parse_duration


class DurationTest(unittest.TestCase):
    def test_one_unit(self):
        self.assertEqual(parse_duration("2h"), 7200)

    def test_empty(self):
        with self.assertRaises(ValueError):
            parse_duration("")
