"""Runs the code in the README, the manual and examples/, and follows the manual's links.

Each `scheme` or `python` block is a whole program. What it prints must be its `;; =>` (or `# =>`) lines, in
which `<number>` and `<lines>` stand for any. The line `;; only: cuda` (or `# only: cuda`) marks one that
needs a GPU; `cpu` and `mpirun` work likewise.
"""

import re
from pathlib import Path

import pytest

from schemecu.device import current
from schemecu.scheme.builtins.ports import flush_all_ports
from schemecu.scheme.runtime.registers import registers
from schemecu.scheme.toplevel import TopLevel

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
OUTPUT = re.compile(r"(?:;;|#) =>(?: (.*))?$", re.MULTILINE)
ONLY = re.compile(r"^(?:;;|#) only: (\w+)$", re.MULTILINE)
LINK = re.compile(r"\]\(([^)\s]+)\)")
MARKS = {"cuda": pytest.mark.gpu, "cpu": pytest.mark.cpu, "mpirun": pytest.mark.skip("needs mpirun")}
# These depend on the state of the process, or change it, so they get one of their own.
OWN_PROCESS = re.compile(r"printf|puts|device-stat|\((emergency-)?exit\b|schemecu mpi|assert\(")


def program(text, file, name):
    return pytest.param(text, file, id=name, marks=[MARKS[need] for need in ONLY.findall(text)])


def blocks(language):
    for page in PAGES:
        text = page.read_text("utf-8")
        for block in BLOCK.finditer(text):
            if block[1] == language:
                line = text.count("\n", 0, block.start()) + 1
                yield program(block[2], None, f"{page.name}:{line}")


def examples():
    for file in sorted(ROOT.glob("examples/**/*.scm")):
        yield program(file.read_text("utf-8"), file, file.name)


def assert_prints_what_it_says(text, printed):
    shown = "".join(f"{line.rstrip()}\n" for line in printed.splitlines())
    stated = "".join(f"{line}\n" for line in OUTPUT.findall(text))
    pattern = re.escape(stated).replace("<number>", r"-?[\d.]+(e[-+]?\d+)?").replace("<lines>", "(?s:.*)")
    if not re.fullmatch(pattern, shown):
        assert shown == stated


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("text", "file"), [*blocks("scheme"), *examples()])
def test_scheme(text, file, command, capsys, monkeypatch):
    if file is None:
        file = Path("program.scm")
        file.write_text(text, "utf-8")
    if OWN_PROCESS.search(text):
        done = command(file)
        assert done.returncode == 0, done.stderr
        assert_prints_what_it_says(text, done.stdout)
        return
    monkeypatch.setattr(registers, "command_line", [str(file)])
    TopLevel(str(file.parent)).run_program(text.encode(), str(file))
    current.finish()
    flush_all_ports()
    assert_prints_what_it_says(text, capsys.readouterr().out)


@pytest.mark.parametrize(("text", "file"), [*blocks("python")])
def test_python(text, file, capsys):
    try:
        exec(text, {"__name__": "__main__"})
    finally:
        # An embedded interpreter lets go of the device, which other tests use directly.
        if current.opened:
            current.opened.device.attach()
    assert_prints_what_it_says(text, capsys.readouterr().out)


def prose_of(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    def is_broken(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return not target.exists() or (anchor and target.suffix == ".md" and anchor not in anchors_of(target))

    links = LINK.findall(re.sub(r"`[^`\n]*`", "", prose_of(page)))
    assert [link for link in links if "://" not in link and is_broken(link)] == []
