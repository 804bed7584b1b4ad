import pytest

from schemecu.cli.repl.commands import run_input
from schemecu.cli.repl.session import Session
from schemecu.values.errors import SchemeError


@pytest.fixture
def ask(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    said = []
    session = Session(said.append)

    def answer(text):
        said.clear()
        try:
            run_input(session, text)
        except SchemeError as error:
            said.append(session.report(error))
        return "\n".join(said)

    answer.session = session
    return answer
