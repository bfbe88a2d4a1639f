"""press_tab.py PREFIX bash|zsh TYPED EXPECTED...: types each line and a tab into a real shell.

EXPECTED is the arguments that lrec then gets, joined by "|".
"""
import os
import pty
import re
import signal
import sys

prefix, shell, *cases = sys.argv[1:]
ARGUMENTS, SETUP = {
    "bash": (["--norc", "-i"], '. "$P/share/bash-completion/completions/lrec"'),
    "zsh": (["-f", "-i"], 'fpath=("$P/share/zsh/site-functions" $fpath); '
            "autoload compinit; compinit -u -D"),
}[shell]

pid, terminal = pty.fork()
if pid == 0:
    os.execvpe(shell, [shell, *ARGUMENTS],
               {"P": prefix, "PATH": f"{prefix}/bin:/usr/bin:/bin", "HOME": os.getcwd(), "TERM": "dumb"})


def enter(line):
    """Waits for the next prompt too, since a tab that is typed before it may be lost."""
    os.write(terminal, line.encode() + b"\n")
    seen = ""
    while not (found := re.search(r"<<([^%]*)>>.*ready> ", seen, re.S)):
        seen += os.read(terminal, 4096).decode()
    return found[1]


signal.alarm(120)
# The function stands in for lrec at the prompt only. Completion runs the real program.
enter(f"""{SETUP}; PS1='ready> '; lrec() {{ local IFS='|'; printf '<<%s>>\\n' "$*"; }}; lrec""")
results = [(typed, expected, enter(typed + "\t")) for typed, expected in zip(cases[::2], cases[1::2])]
os.close(terminal)
os.waitpid(pid, 0)
sys.exit("\n".join(f"{shell}: {typed!r} gave {got!r}, not {expected!r}"
                   for typed, expected, got in results if got != expected) or None)
