"""doc_commands.py parse|run FILE...: checks every lrec command line in these Markdown files.

"parse" has lrec accept each one's options. "run" runs each in a folder of its own, among links to
the prepared inputs in the current directory.
"""
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

SUBCOMMANDS = ("why", "record", "analyze", "top", "clean")
PLACEHOLDER = re.compile(r"^(\[.*|[A-Z]|[A-Z]+(:[A-Z]+)?\.\.\.|\.\.\.|REPORT|INPUT|FILE|DIR|EVENT|COMMAND"
                         r"|TIME|NAME|PID|TID|EXPR|SIZE|LIST|GLOB|BEFORE|AFTER|RECORDING|FORMAT)$")
OUTPUTS = {"-o", "--output", "--metrics-file", "--snapshot-dir"}
# These need a particular machine or program, or would trace every process's calls.
NOT_RECORDED = {"--container", "--pod", "--span", "--user", "--user-stacks", "-C", "--cpus"}
NOT_RUN = {"record": NOT_RECORDED, "why": NOT_RECORDED, "top": {"--io"}, "analyze": {"--upgrade", "--container", "--pod"}}
# These name something in another trace, so the report may find nothing to show.
MAY_MISS = {"--tid", "--pid", "--at", "--begin", "--end", "--cpu", "--device", "--irq"}
INPUTS = [(r"\.bin$", "overheads.bin"), (r"\.dat(\.\w+)?$|\.pftrace$", "trace.dat"), (r"\.db$", "lrec.data"),
          (r"\.(txt|html)(\.\w+)?$|/trace$", "trace.txt"), (r"\.trans$|rules", "rules"),
          (r"\.data(\.old)?/?$|/", "lrec.data")]


def code_lines(text):
    """Yields each line of a code block, and each `span` outside one."""
    fenced = False
    for line in re.sub(r"\\\n\s*", "", text).splitlines():
        if line.lstrip().startswith("```"):
            fenced = not fenced
        elif fenced or (line.startswith("    ") and "`" not in line):
            yield line, True
        else:
            yield from ((span.replace("\\|", "|"), False) for span in re.findall(r"`([^`]+)`", line))


def commands_in(line):
    """Yields the arguments of each lrec in a line of shell."""
    if not re.search(r"(^\s*|[$|;&(] *|sudo +|build/)lrec(-analyze)? +(-|[a-z])", line):
        return
    lexer = shlex.shlex(re.sub(r"\b2>", ">", line), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words = []
    for word in [*lexer, ";"]:
        if word and not set(word) <= set("|&;<>()"):
            words.append(word)
            continue
        while words and (words[0] in ("$", "sudo") or re.match(r"[A-Z_]+=", words[0])):
            words.pop(0)
        program = os.path.basename(words[0]) if words else ""
        if program == "lrec-analyze":
            yield ("analyze", *words[1:])
        elif program == "lrec" and words[1:] and not re.fullmatch(r"[\d.]+", words[1]):
            yield tuple(words[1:])
        words = []


def lrec(arguments, **options):
    return subprocess.run(["lrec", *arguments], stderr=subprocess.PIPE, timeout=120,
                          **{"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, **options})


def own_part(arguments):
    return list(arguments[:arguments.index("--")] if "--" in arguments else arguments)


def is_synopsis(arguments):
    return any(PLACEHOLDER.match(word) for word in own_part(arguments))


def parse(arguments):
    """lrec reads options in order, so a last --help succeeds only if those before it are valid."""
    words = own_part(arguments)
    if is_synopsis(arguments):
        first = next(i for i, word in enumerate(words) if PLACEHOLDER.match(word) or word[0] == "-")
        result = lrec([*words[:first], "--help"], stdout=subprocess.PIPE)
        unknown = [word for word in words if re.match(r"--?[a-z]", word, re.I) and word != "--help"
                   and not re.search(rf" {word.split('=')[0]}\b".encode(), result.stdout)]
        return f"unknown: {unknown}" if unknown else result.returncode and result.stderr.decode()
    result = lrec([*words, "--help"])
    # Prose may name an option without its value, which then takes --help for one.
    return result.returncode and b"'--help'" not in result.stderr and result.stderr.decode()


def localise(words, folder):
    """Keeps outputs in the folder, and stands a prepared input in for each made-up one."""
    for previous, word in zip([None, *words], words):
        stand_in = next((name for pattern, name in INPUTS if re.search(pattern, word)), None)
        if previous in OUTPUTS:
            yield os.path.join(folder, "new-" + os.path.basename(word.rstrip("/")))
        elif previous in ("-p", "--pid", "--pid-filter") and words[0] != "analyze":
            yield str(os.getpid())
        elif stand_in and words[0] not in ("record", "why") and previous not in ("--to", "--path", "--name", "--span"):
            yield os.path.abspath(stand_in)
        else:
            yield word


def run(arguments):
    command = next((word for word in arguments if word in SUBCOMMANDS), "")
    if is_synopsis(arguments) or NOT_RUN.get(command, set()) & set(arguments):
        return None
    with tempfile.TemporaryDirectory(dir=".") as folder, open("trace.txt") as text:
        folder = os.path.abspath(folder)
        words = list(localise(own_part(arguments), folder))
        if command in ("record", "why"):
            # With a target, only that process's system calls are traced.
            words += ["-b", "256K"] * (command == "record")
            words += ["-d", "50ms"] + ([] if {"-p", "--pid"} & set(words) else ["--", "true"])
        elif command == "top":
            words += ["-i", "100ms", "-c", "1"]
        else:
            os.symlink(os.path.abspath("lrec.data"), f"{folder}/lrec.data")
        result = lrec(words, cwd=folder, stdin=text)
        # An input whose name does not tell its kind is a recording.
        while missing := re.search(rb"cannot open ([-\w*]+): No such file", result.stderr):
            os.symlink(os.path.abspath("lrec.data"), f"{folder}/{missing[1].decode()}")
            result = lrec(words, cwd=folder, stdin=text)
    allowed = {0} | ({3} if "--fail-if" in words else set())
    if command == "analyze" and MAY_MISS & set(words):
        allowed.add(1)
    return result.returncode not in allowed and f"status {result.returncode}: {result.stderr.decode()}"


def main(mode, *paths):
    found = {}
    for path in paths:
        with open(path, encoding="utf-8") as file:
            for line, in_block in code_lines(file.read()):
                for arguments in commands_in(line):
                    # Prose names commands in passing. Only the table of equivalents gives whole ones.
                    is_whole = in_block or path.endswith("switching.md")
                    if is_whole or (mode == "parse" and (arguments[1:] or arguments[0] in SUBCOMMANDS)):
                        found.setdefault(arguments, os.path.basename(path))
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map({"parse": parse, "run": run}[mode], found))
    for (arguments, path), problem in zip(found.items(), results):
        if problem:
            print(f"{path}: lrec {shlex.join(arguments)}\n    {problem.strip()}", file=sys.stderr)
    print(f"{mode}: {len(found) - results.count(None)} of {len(found)} commands")
    return any(results)


sys.exit(main(*sys.argv[1:]))
