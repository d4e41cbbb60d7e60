"""The environment of a program that nobody sits in front of.

Having no terminal stops most prompts. These are the ones that a program would put in a window, or
leave to another program that the user has set up. A command can still set any of them for itself.
"""

import contextlib
import os
import shutil

from moqi.host.files import place, write_atomic
from moqi.host.processes import environment

# The variable outranks `git -c sequence.editor=…`, by which a command may script a rebase.
# So it hands over to such an editor, and passes over only those in git's files.
_SEQUENCE_EDITOR = """edit() {
case $GIT_CONFIG_PARAMETERS in
*sequence.editor*) editor=$(git config sequence.editor) ;;
*core.editor*) editor=$(git config core.editor) ;;
*) editor=${GIT_EDITOR:-true} ;;
esac
eval "$editor" '"$@"'
}; edit"""

# Each of these outranks its program's own settings file.
_EDITORS = """EDITOR VISUAL FCEDIT HGEDITOR JJ_EDITOR SVN_EDITOR CVSEDITOR P4EDITOR GH_EDITOR
SUDO_EDITOR npm_config_editor""".split()
_PAGERS = "PAGER GIT_PAGER GH_PAGER MANPAGER AWS_PAGER SYSTEMD_PAGER".split()
_SET = {
    **dict.fromkeys(_EDITORS, "false"),
    **dict.fromkeys(_PAGERS, "cat"),
    "TERM": "dumb",
    "GIT_EDITOR": "true",  # a merge or rebase goes on with the message that git wrote
    "GIT_SEQUENCE_EDITOR": _SEQUENCE_EDITOR,
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",  # when empty, git tries neither core.askPass nor SSH_ASKPASS
    "GCM_INTERACTIVE": "never",
    "GH_PROMPT_DISABLED": "1",
    "SSH_ASKPASS": "/usr/bin/false",
    "SUDO_ASKPASS": "/usr/bin/false",
    "DEBIAN_FRONTEND": "noninteractive",
    "PYTHONUNBUFFERED": "1",  # so that output comes as it is printed
}
# The terminal's names, and editors whose programs fall back on EDITOR.
_UNSET = """GPG_TTY SSH_TTY TTY KUBE_EDITOR SYSTEMD_EDITOR SOPS_EDITOR PSQL_EDITOR BUNDLER_EDITOR
GEM_EDITOR HOMEBREW_EDITOR""".split()

# gpg has its agent ask for a passphrase, and only a flag tells it not to.
_GPG = b"""#!/bin/sh
PATH=${PATH##*"${0%/*}":}
case " $* " in *" --passphrase"* | *" --pinentry-mode"*) exec gpg "$@" ;; esac
grep -qs '^pinentry-mode' "${GNUPGHOME:-$HOME/.gnupg}/gpg.conf" && exec gpg "$@"
exec gpg --pinentry-mode=error "$@"
"""


def unattended_environment() -> dict[str, str]:
    variables = environment(_UNSET) | _SET
    if shutil.which("gpg") and shutil.which("gpg-agent"):
        with contextlib.suppress(OSError):
            variables["PATH"] = os.pathsep.join([_gpg_folder(), *os.get_exec_path()])
    return variables


def _gpg_folder() -> str:
    script = place("cache", "unattended", "gpg")
    if not (os.access(script, os.X_OK) and script.read_bytes() == _GPG):
        write_atomic(script, _GPG, record=True)
        script.chmod(0o700)
    return str(script.parent)
