# Read by each bash of the agent: puts the tools of the instance's image on the PATH.
if [ -z "${FIXLOOP_ACTIVATED:-}" ]; then
    export FIXLOOP_ACTIVATED=1
    if [ -d /opt/miniconda3/envs/testbed ]; then . /opt/miniconda3/bin/activate testbed; fi
    if [ -f "${NVM_DIR:-}/nvm.sh" ]; then . "$NVM_DIR/nvm.sh"; fi
    if [ -d /opt/maven/bin ]; then PATH=/opt/maven/bin:$PATH; fi
fi
