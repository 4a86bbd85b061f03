"""DSBench's public homes. The code is at the commit that PwP uses."""

HOME = "https://github.com/LiqiangJing/DSBench"
COMMIT = "16bf27946a8ae16697507b16c8976370ae923f54"
CODE = f"{HOME}/archive/{COMMIT}.tar.gz"
FILES = f"https://raw.githubusercontent.com/LiqiangJing/DSBench/{COMMIT}"
DATA = "https://huggingface.co/datasets/liqiang888/DSBench/resolve/main"
