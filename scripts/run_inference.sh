#!/bin/sh
# Passes its flags on to `fixloop inference`; docs/vision2web.md lists them.
exec fixloop inference "$@"
