"""Prints where pip would install from. `pip config` leaves out the defaults, so this asks pip's parser."""

import json
from importlib import import_module

if __name__ == "__main__":
    options = import_module("pip._internal.commands").create_command("install").parse_args([])[0]
    default = import_module("pip._internal.models.index").PyPI
    indexes = [] if options.no_index else [options.index_url, *options.extra_index_urls]
    uses_default = any(index.startswith(default.url) for index in indexes)
    answer = {
        "indexes": indexes,
        "links": options.find_links,
        "files": ["https://" + default.file_storage_domain] if uses_default else [],
        "trusted": options.trusted_hosts,
        "proxy": options.proxy,
        "cert": options.cert,
    }
    print(json.dumps(answer))
