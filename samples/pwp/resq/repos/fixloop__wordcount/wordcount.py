import argparse
import sys

from counting import count_words


def main():
    parser = argparse.ArgumentParser(description="Count the words on standard input.")
    parser.parse_args()
    for word, count in count_words(sys.stdin.read()):
        print(word, count)


if __name__ == "__main__":
    main()
