# Usage: commit.sh [SOURCE]
# Makes this folder a repository of one commit. With SOURCE, that repository's files are copied here first.
set -euo pipefail
git init -q --template= .
mkdir -p .git/info
echo /.issue/ >.git/info/exclude
if [ $# -gt 0 ]; then
    if [ -f "$1/.git/info/exclude" ]; then cat "$1/.git/info/exclude" >>.git/info/exclude; fi
    tar -C "$1" --exclude=.git -cf - . | tar -xf - --no-same-owner
    # What the source ignores, such as its build, stays out; what it tracks all the same goes in.
    git -C "$1" ls-files -z --cached --ignored --exclude-standard |
        xargs -0 -r git --literal-pathspecs add --force -- || true
    git add --all
else
    git add --all --force -- . ':!.issue'
fi
GIT_AUTHOR_DATE='2000-01-01T00:00:00Z' GIT_COMMITTER_DATE='2000-01-01T00:00:00Z' \
    git -c user.name=fixloop -c user.email=fixloop@localhost -c gc.auto=0 \
    commit -q --allow-empty --no-verify -m 'Initial commit'
