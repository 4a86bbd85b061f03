#!/bin/bash
# The files that the tasks are about.
mkdir -p /testbed/logs/old /testbed/notes
printf 'INFO start\nERROR disk full\nINFO retry\nERROR disk full\n' > /testbed/logs/app.log
printf 'INFO start\nINFO stop\n' > /testbed/logs/web.log
printf 'ERROR no route\n' > /testbed/logs/old/net.log
printf 'pears\napples\npears\nfigs\n' > /testbed/notes/fruit.txt
printf 'draft\n' > /testbed/notes/plan.tmp
printf 'draft\n' > /testbed/logs/old/rotate.tmp
