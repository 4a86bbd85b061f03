# Ends once $1 is a file. The caller sets the deadline.
until [ -f "$1" ]; do sleep 0.1; done
