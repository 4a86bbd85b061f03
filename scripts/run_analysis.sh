#!/bin/sh
# Passes its flags on to `fixloop analyze`; docs/vision2web.md lists them.
exec fixloop analyze "$@"
