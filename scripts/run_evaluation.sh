#!/bin/sh
# Passes its flags on to `fixloop evaluate`; docs/vision2web.md lists them.
exec fixloop evaluate "$@"
